---
__gpuops_in_site: true
__gpuops_playbook: "{{ 'create_cluster' if __gpuops_only_roles is defined else 'site' }}"
__gpuops_roles: >-
  {{ __gpuops_only_roles | default(['esxi_gpu', 'gpu_vm_class', 'gpu_namespace', 'tkg_gpu_cluster', 'gpu_report']) }}

# Which stages the site file declares. site_check reports which variables of these roles are set and not empty.
__gpuops_given: "{{ __gpuops_checked.variables | dict2items | selectattr('value') | map(attribute='key') | list }}"
__gpuops_has_hosts: >-
  {{ __gpuops_given | select('match', 'esxi_gpu_(graphics|passthrough|driver|vgpu_migration|overrides|clusters)$') is any }}
__gpuops_has_classes: "{{ 'gpu_vm_class_classes' in __gpuops_given }}"
__gpuops_has_namespaces: "{{ 'gpu_namespace_namespaces' in __gpuops_given or 'gpu_namespace_library' in __gpuops_given }}"
__gpuops_has_clusters: "{{ 'tkg_gpu_cluster_clusters' in __gpuops_given }}"
# The report runs by default, unless the site has only standalone clusters, which need no vCenter.
__gpuops_has_report: >-
  {{ 'gpu_report' in __gpuops_roles
  and (__gpuops_has_hosts or __gpuops_has_classes or __gpuops_has_namespaces
  or __gpuops_checked.variables | select('match', 'gpu_report_') is any
  or __gpuops_platforms | length == 0 or 'supervisor' in __gpuops_platforms) }}
__gpuops_platforms: >-
  {{ tkg_gpu_cluster_clusters | default([], true) | map(attribute='platform', default='supervisor')
  | map('default', 'supervisor', true) | map('trim') | map('lower') | list }}

# The first stage with work may change what the later ones find, so all of them are applied from there on.
# A role's preflight.yml sets __gpuops_<stage>_converged, unless the tags skip the stage.
__gpuops_apply_hosts: "{{ __gpuops_has_hosts and not __gpuops_hosts_converged | default(true) }}"
__gpuops_apply_classes: >-
  {{ __gpuops_apply_hosts or (__gpuops_has_classes and not __gpuops_classes_converged | default(true)) }}
__gpuops_apply_namespaces: >-
  {{ __gpuops_apply_classes or (__gpuops_has_namespaces and not __gpuops_namespaces_converged | default(true)) }}
__gpuops_apply_clusters: >-
  {{ __gpuops_apply_namespaces or (__gpuops_has_clusters and not __gpuops_clusters_converged | default(true)) }}
__gpuops_apply_report: "{{ __gpuops_apply_clusters or not __gpuops_report_converged | default(true) }}"
