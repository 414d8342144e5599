---
- name: Find the hosts
  ansible.builtin.import_tasks: survey.yml

- name: Check the settings
  ansible.builtin.import_tasks: configure.yml

- name: Note the result
  ansible.builtin.set_fact:
    esxi_gpu_result: >-
      {{ [__esxi_gpu_graphics_set, __esxi_gpu_passthrough_set, __esxi_gpu_driver_staged, __esxi_gpu_migration_set]
      | gpuops.vsphere.role_logic('esxi_gpu.result', __esxi_gpu_surveys, {}) }}
