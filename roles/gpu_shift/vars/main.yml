---
__gpu_shift_inputs:
  datacenter: "{{ gpu_shift_datacenter }}"
  cluster: "{{ gpu_shift_cluster }}"
  name: "{{ gpu_shift_name }}"
  shifts: "{{ gpu_shift_shifts }}"
__gpu_shift_calls: "{{ __gpu_shift_inputs | gpuops.vsphere.role_logic('shifts.chosen') }}"
__gpu_shift_scalings: >-
  {{ __gpu_shift_calls.node_pools | gpuops.vsphere.role_logic('shifts.scalings', __gpu_shift_clusters) }}
__gpu_shift_is_dry: "{{ __gpu_shift_check_mode or __gpuops_rehearsing | default(false) }}"
__gpu_shift_unmet: >-
  {{ [__gpu_shift_scaled_in, __gpu_shift_scaled_out] | gpuops.vsphere.role_logic('common.outcome')
  | gpuops.vsphere.role_logic('prerequisites.lacking') }}
__gpu_shift_places: >-
  {{ __gpu_shift_scalings | gpuops.vsphere.role_logic('shift_slots.places', gpu_shift_check_slots) }}
__gpu_shift_place: "{{ __gpu_shift_places[__gpu_shift_place_index] }}"
__gpu_shift_capacity_call: >-
  {{ __gpu_shift_place
  | gpuops.vsphere.role_logic('shift_slots.capacity_call', __gpu_shift_classes, __gpu_shift_supervisors) }}
__gpu_shift_verdict: >-
  {{ __gpu_shift_place | gpuops.vsphere.role_logic('shift_slots.verdict',
  __gpu_shift_classes, __gpu_shift_capacity, __gpu_shift_scalings, gpu_shift_check_slots) }}
# ansible_check_mode does not know of the keyword check_mode.
__gpu_shift_check_mode: >-
  {{ ansible_check_mode if __gpuops_site_rehearses | default(false)
  else __gpu_shift_checked.check_mode | default(ansible_check_mode) }}
