---
# One cluster, described by __gpu_operator_stack. The role tkg_gpu_cluster enters here too.

- name: Install the operators
  ansible.builtin.import_tasks: operators.yml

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
        - not (__gpu_operator_is_dry and __gpu_operator_installed is changed)
      register: __gpu_operator_validated
  always:
    - name: Show the GPU nodes of {{ __gpu_operator_stack.name }}
      ansible.builtin.debug:
        msg: >-
          {{ __gpu_operator_validated.nodes | gpuops.vsphere.role_logic('tables.node_table')
          | gpuops.vsphere.role_logic('tables.shown') }}
      when: __gpu_operator_validated.nodes | default([]) | length > 0
