---
- name: Install and validate the GPU stack
  ansible.builtin.import_tasks: cluster.yml

- name: Note the result
  ansible.builtin.set_fact:
    gpu_operator_result: >-
      {{ __gpu_operator_registered
      | gpuops.vsphere.role_logic('gpu_stack.with_cluster', gpu_operator_result, __gpu_operator_stack.name) }}

- name: Sum up {{ __gpu_operator_stack.name }}
  ansible.builtin.debug:
    msg: >-
      {{ __gpu_operator_registered | gpuops.vsphere.role_logic('gpu_stack.cluster_lines', __gpu_operator_stack.name) }}
