---
__vsan_storage_inputs:
  datacenter: "{{ vsan_storage_datacenter }}"
  cluster: "{{ vsan_storage_cluster }}"
  policies: "{{ vsan_storage_policies }}"
  services: "{{ vsan_storage_services }}"
  validation: "{{ vsan_storage_validation }}"
# The options of each module: a list for `policies`, and null for `services` or `validation` if that is not declared.
__vsan_storage_calls: "{{ __vsan_storage_inputs | gpuops.vsphere.role_logic('vsan_storage.calls') }}"
