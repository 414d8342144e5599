---
__gpu_shift_inputs:
  datacenter: "{{ gpu_shift_datacenter }}"
  cluster: "{{ gpu_shift_cluster }}"
  name: "{{ gpu_shift_name }}"
  shifts: "{{ gpu_shift_shifts }}"
__gpu_shift_calls: "{{ __gpu_shift_inputs | gpuops.vsphere.role_logic('shifts.chosen') }}"
__gpu_shift_scalings: >-
  {{ __gpu_shift_calls.node_pools | gpuops.vsphere.role_logic('shifts.scalings', __gpu_shift_clusters) }}
