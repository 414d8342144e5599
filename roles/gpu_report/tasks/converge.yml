---
- name: Ask how much of each profile is consumed and remains
  gpuops.vsphere.dpp_capacity:
  vars:
    __gpuops_options: "{{ __gpu_report_inputs | gpuops.vsphere.role_logic('common.given') }}"
  register: __gpu_report_capacity

- name: Note the result
  ansible.builtin.set_fact:
    gpu_report_result: "{{ [__gpu_report_capacity] | gpuops.vsphere.role_logic('common.outcome', capacity='capacity') }}"

- name: Show the GPU capacity
  ansible.builtin.debug:
    msg: "{{ gpu_report_result.capacity | gpuops.vsphere.role_logic('tables.capacity_table') }}"
