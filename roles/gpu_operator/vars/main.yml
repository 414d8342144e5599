---
__gpu_operator_site_variables: >-
  {{ gpu_operator_clusters | gpuops.vsphere.role_logic('kube_target.variables_to_read',
  query('ansible.builtin.varnames', '_(datacenter|clusters?)$'), 'gpu_operator_clusters') }}
__gpu_operator_inputs:
  datacenter: "{{ gpu_operator_datacenter }}"
  cluster: "{{ gpu_operator_cluster }}"
  items: "{{ gpu_operator_clusters }}"
  site: "{{ dict(__gpu_operator_site_variables | zip(query('ansible.builtin.vars', *__gpu_operator_site_variables))) }}"
__gpu_operator_stacks: "{{ __gpu_operator_inputs | gpuops.vsphere.role_logic('clusters.operator_clusters') }}"
__gpu_operator_registered: "{{ [__gpu_operator_network, __gpu_operator_installed, __gpu_operator_validated] }}"
# ansible_check_mode does not see the keyword check_mode.
__gpu_operator_is_dry: >-
  {{ __tkg_gpu_cluster_is_dry | default(__gpu_operator_checked.check_mode | default(ansible_check_mode)) }}
