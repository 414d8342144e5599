---
# One cluster, described by __gpu_operator_stack. The role tkg_gpu_cluster enters here too.
- name: Install the NVIDIA GPU Operator on {{ __gpu_operator_stack.name }}
  gpuops.vsphere.gpu_operator:
  vars:
    __gpuops_options: "{{ __gpu_operator_stack.operator }}"
  when: __gpu_operator_stack.operator is not none
  register: __gpu_operator_installed

# A dry run does not judge an operator that it would have changed first.
- name: Run CUDA VectorAdd on every GPU node of {{ __gpu_operator_stack.name }}
  gpuops.vsphere.gpu_validate:
  vars:
    __gpuops_options: "{{ __gpu_operator_stack.validation }}"
  when:
    - __gpu_operator_stack.validation is not none
    - not __gpuops_rehearsing | default(false)
    - not (ansible_check_mode and __gpu_operator_installed is changed)
  register: __gpu_operator_validated

- name: Show the GPU nodes of {{ __gpu_operator_stack.name }}
  ansible.builtin.debug:
    msg: "{{ __gpu_operator_validated.nodes | gpuops.vsphere.role_logic('tables.node_table') }}"
  when: __gpu_operator_validated.nodes | default([]) | length > 0
