---
# An item that has only a name takes its connection from the site's cluster of that name.
__gpu_operator_site_variables: >-
  {{ gpu_operator_clusters | gpuops.vsphere.role_logic('kube_target.variables_to_read',
  query('ansible.builtin.varnames', '_(datacenter|clusters?)$'), 'gpu_operator_clusters') }}
__gpu_operator_inputs:
  datacenter: "{{ gpu_operator_datacenter }}"
  cluster: "{{ gpu_operator_cluster }}"
  items: "{{ gpu_operator_clusters }}"
  site: "{{ dict(__gpu_operator_site_variables | zip(query('ansible.builtin.vars', *__gpu_operator_site_variables))) }}"
# The checked clusters, each with the options of the three modules.
__gpu_operator_declared: "{{ __gpu_operator_inputs | gpuops.vsphere.role_logic('clusters.operator_clusters') }}"
