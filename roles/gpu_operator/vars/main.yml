---
__gpu_operator_inputs:
  datacenter: "{{ gpu_operator_datacenter }}"
  cluster: "{{ gpu_operator_cluster }}"
  items: "{{ gpu_operator_clusters }}"
__gpu_operator_stacks: "{{ __gpu_operator_inputs | gpuops.vsphere.role_logic('clusters.operator_clusters') }}"
