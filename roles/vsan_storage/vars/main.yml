---
__vsan_storage_inputs:
  datacenter: "{{ vsan_storage_datacenter }}"
  cluster: "{{ vsan_storage_cluster }}"
  policies: "{{ vsan_storage_policies }}"
  services: "{{ vsan_storage_services }}"
  validation: "{{ vsan_storage_validation }}"
__vsan_storage_calls: "{{ __vsan_storage_inputs | gpuops.vsphere.role_logic('vsan_storage.calls') }}"

# ansible_check_mode does not know of the keyword check_mode.
__vsan_storage_check_mode: >-
  {{ ansible_check_mode if __gpuops_site_rehearses | default(false)
  else __vsan_storage_checked.check_mode | default(ansible_check_mode) }}
