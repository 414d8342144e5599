---
- name: Record how far the run got
  ansible.builtin.set_fact:
    esxi_gpu_result: "{{ __esxi_gpu_outcome }}"

- name: Fail, and report what was changed and how to continue
  ansible.builtin.fail:
    msg: >-
      {{ esxi_gpu_result
      | gpuops.vsphere.role_logic('esxi_gpu_result.failure', ansible_failed_result, __esxi_gpu_stopped_at) }}
