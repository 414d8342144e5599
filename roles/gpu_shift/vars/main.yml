---
__gpu_shift_inputs:
  datacenter: "{{ gpu_shift_datacenter }}"
  cluster: "{{ gpu_shift_cluster }}"
  name: "{{ gpu_shift_name }}"
  shifts: "{{ gpu_shift_shifts }}"
# The checked shift to apply, with the module options of each pool.
__gpu_shift_chosen: "{{ __gpu_shift_inputs | gpuops.vsphere.role_logic('shifts.chosen') }}"
# Its node pools, sorted by what the lookup found into shrinking and growing, and the slot checks for the growing ones.
__gpu_shift_scalings: >-
  {{ __gpu_shift_chosen.node_pools
  | gpuops.vsphere.role_logic('shifts.scalings', __gpu_shift_clusters, gpu_shift_check_slots) }}
__gpu_shift_slot_check: "{{ __gpu_shift_scalings.slot_checks[__gpu_shift_check_index] }}"

__gpu_shift_dry_run: "{{ __gpu_shift_checked.check_mode or __gpuops_preflight | default(false) }}"
__gpu_shift_frees_nothing: >-
  {{ __gpu_shift_scaled_in.results | selectattr('changes') | list == []
  and __gpu_shift_filled.results | selectattr('vms_stopped') | list == [] }}
