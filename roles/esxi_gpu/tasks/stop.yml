---
- name: Note how far the run got
  ansible.builtin.set_fact:
    esxi_gpu_result: "{{ __esxi_gpu_outcome }}"

- name: Stop, and say what was changed and how to go on
  ansible.builtin.fail:
    msg: >-
      {{ esxi_gpu_result
      | gpuops.vsphere.role_logic('esxi_gpu_result.failure', ansible_failed_result, __esxi_gpu_stopped_at) }}
