---
# meta/argument_specs.yml describes each variable.
gpu_shift_datacenter: "{{ gpuops_vsphere_datacenter | default(none) }}"
gpu_shift_cluster: "{{ gpuops_vsphere_cluster | default(none) }}"
gpu_shift_name: null
gpu_shift_shifts: {}
gpu_shift_check_slots: fail
