---
__gpuops_results:
  hosts: "{{ esxi_gpu_result | default({}) }}"
  classes: "{{ gpu_vm_class_result | default({}) }}"
  namespaces: "{{ gpu_namespace_result | default({}) }}"
  clusters: "{{ tkg_gpu_cluster_result | default({}) }}"
  report: "{{ gpu_report_result | default({}) }}"
__gpuops_summary: "{{ __gpuops_results | gpuops.vsphere.role_logic('site.summary', ansible_check_mode) }}"

__gpuops_declared: >-
  {{ __gpuops_stages | gpuops.vsphere.role_logic('stages.declared_stages', __gpuops_checked.variables) }}
__gpuops_rehearsed:
  hosts:
    included: "{{ __gpuops_hosts_checked | default({}) }}"
    settled: >-
      {{ __gpuops_hosts_converged if __gpuops_hosts_converged is defined
      else not (__gpuops_results.hosts.changes | default([]) or __gpuops_results.hosts.pending | default([])) }}
  classes:
    included: "{{ __gpuops_classes_checked | default({}) }}"
    settled: "{{ [__gpu_vm_class_written | default({})] | gpuops.vsphere.role_logic('common.is_settled', 'vm_class') }}"
  namespaces:
    included: "{{ __gpuops_namespaces_checked | default({}) }}"
    settled: >-
      {{ [__gpu_namespace_subscribed | default({}), __gpu_namespace_written | default({})]
      | gpuops.vsphere.role_logic('common.is_settled', 'namespace') }}
  clusters:
    included: "{{ __gpuops_clusters_checked | default({}) }}"
    settled: >-
      {{ __gpuops_clusters_converged if __gpuops_clusters_converged is defined
      else not __gpuops_results.clusters
      or __gpuops_results.clusters | gpuops.vsphere.role_logic('clusters.is_settled') }}
  report:
    included: "{{ __gpuops_report_checked | default({}) }}"
    settled: "{{ [__gpu_report_declared | default({})] | gpuops.vsphere.role_logic('common.is_settled') }}"
