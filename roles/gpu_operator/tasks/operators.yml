---
# First, because a GPU driver with GPUDirect RDMA waits for the NIC's. Whichever operator comes second finds the
# other's Node Feature Discovery and brings none.
- name: Install the NVIDIA Network Operator on {{ __gpu_operator_stack.name }}
  gpuops.vsphere.network_operator:
  vars:
    __gpuops_options: "{{ __gpu_operator_stack.network_operator }}"
  when: __gpu_operator_stack.network_operator is not none
  register: __gpu_operator_network

- name: Install the NVIDIA GPU Operator on {{ __gpu_operator_stack.name }}
  gpuops.vsphere.gpu_operator:
  vars:
    __gpuops_options: "{{ __gpu_operator_stack.operator }}"
  when: __gpu_operator_stack.operator is not none
  register: __gpu_operator_installed
