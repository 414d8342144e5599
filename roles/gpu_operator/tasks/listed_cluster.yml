---
- name: Install and validate the GPU stack
  ansible.builtin.import_tasks: cluster.yml

- name: Note the result
  ansible.builtin.set_fact:
    gpu_operator_result: >-
      {{ [__gpu_operator_network,
      __gpu_operator_installed, __gpu_operator_validated]
      | gpuops.vsphere.role_logic('common.outcome', gpu_operator_result, nodes='nodes') }}
