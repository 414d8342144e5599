---
__gpu_namespace_inputs:
  datacenter: "{{ gpu_namespace_datacenter }}"
  cluster: "{{ gpu_namespace_cluster }}"
  library: "{{ gpu_namespace_library }}"
  items: "{{ gpu_namespace_namespaces }}"
  verify_access: "{{ gpu_namespace_verify_access }}"
__gpu_namespace_calls: "{{ __gpu_namespace_inputs | gpuops.vsphere.role_logic('clusters.namespace_calls') }}"
# ansible_check_mode does not know of the keyword check_mode.
__gpu_namespace_check_mode: >-
  {{ ansible_check_mode if __gpuops_site_rehearses | default(false)
  else __gpu_namespace_checked.check_mode | default(ansible_check_mode) }}
