---
# One cluster. The role tkg_gpu_cluster enters here too.
# Takes __gpuops_stack (the name, and each module's options or null) and __gpuops_stack_dry_run.
# Sets __gpuops_stack_result, which has the keys of gpu_operator_result.

# The Network Operator comes first, because a GPU driver with GPUDirect RDMA waits for the NIC driver. The second
# operator uses the Node Feature Discovery of the first.
- name: Install the NVIDIA Network Operator on {{ __gpuops_stack.name }}
  gpuops.vsphere.network_operator:
  vars:
    __gpuops_options: "{{ __gpuops_stack.network_operator }}"
  when: __gpuops_stack.network_operator is not none
  register: __gpu_operator_network

- name: Install the NVIDIA GPU Operator on {{ __gpuops_stack.name }}
  gpuops.vsphere.gpu_operator:
    planned_host_drivers: "{{ esxi_gpu_result.planned_drivers | default({}) }}"
  vars:
    __gpuops_options: "{{ __gpuops_stack.operator }}"
  when: __gpuops_stack.operator is not none
  register: __gpu_operator_installed

- name: Validate the GPU nodes
  block:
    # Check mode skips the validation if a real run would change the operator first.
    - name: Run CUDA VectorAdd and check the licence on every GPU node of {{ __gpuops_stack.name }}
      gpuops.vsphere.gpu_validate:
      vars:
        __gpuops_options: >-
          {{ __gpuops_stack.validation | gpuops.vsphere.role_logic('gpu_stack.validation_options', __gpu_operator_installed) }}
      when:
        - __gpuops_stack.validation is not none
        - not __gpuops_preflight | default(false)
        - not (__gpuops_stack_dry_run and __gpu_operator_installed is changed)
      register: __gpu_operator_validated
  always:
    - name: Show the GPU nodes of {{ __gpuops_stack.name }}
      ansible.builtin.debug:
        msg: "{{ __gpu_operator_validated.nodes | gpuops.vsphere.role_logic('tables.node_table') }}"
      when: __gpu_operator_validated.nodes | default([]) | length > 0

- name: Record the operators' changes and the validated nodes
  ansible.builtin.set_fact:
    __gpuops_stack_result:
      changes: "{{ __gpu_operator_steps | map(attribute='changes', default=[]) | flatten }}"
      unmet: "{{ __gpu_operator_steps | map(attribute='unmet', default=[]) | flatten }}"
      nodes: "{{ __gpu_operator_steps | map(attribute='nodes', default=[]) | flatten }}"
      clusters: >-
        {{ [{'name': __gpuops_stack.name,
        'api_server': __gpu_operator_steps | map(attribute='api_server', default='') | select | first | default(none)}] }}
  vars:
    __gpu_operator_steps: "{{ [__gpu_operator_network, __gpu_operator_installed, __gpu_operator_validated] }}"
