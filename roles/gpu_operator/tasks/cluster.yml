---
# One cluster, described by __gpu_operator_stack. The role tkg_gpu_cluster enters here too.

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

- name: Prove that the GPUs work
  block:
    # A dry run does not judge an operator that it would have changed first.
    - name: Run CUDA VectorAdd and check the licence on every GPU node of {{ __gpu_operator_stack.name }}
      gpuops.vsphere.gpu_validate:
      vars:
        __gpuops_options: >-
          {{ __gpu_operator_stack.validation
          | gpuops.vsphere.role_logic('gpu_stack.validation_options', __gpu_operator_installed) }}
      when:
        - __gpu_operator_stack.validation is not none
        - not __gpuops_rehearsing | default(false)
        - not (ansible_check_mode and __gpu_operator_installed is changed)
      register: __gpu_operator_validated
  always:
    - name: Show the GPU nodes of {{ __gpu_operator_stack.name }}
      ansible.builtin.debug:
        # Ansible's YAML output folds the long items of a list, and its JSON output cannot show a line break.
        msg: "{{ __gpu_operator_table | join('\n') if __gpu_operator_output == 'yaml' else __gpu_operator_table }}"
      vars:
        __gpu_operator_table: "{{ __gpu_operator_validated.nodes | gpuops.vsphere.role_logic('tables.node_table') }}"
        __gpu_operator_output: >-
          {{ lookup('ansible.builtin.config', 'result_format',
          plugin_type='callback', plugin_name='default', errors='ignore') }}
      when: __gpu_operator_validated.nodes | default([]) | length > 0
