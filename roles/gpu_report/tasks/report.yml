---
- name: Read the capacity and write the report
  gpuops.vsphere.gpu_capacity_report:
  vars:
    __gpuops_options: "{{ __gpu_report_calls.report }}"
  register: __gpu_report_written

- name: Note the result
  ansible.builtin.set_fact:
    gpu_report_result: >-
      {{ [__gpu_report_declared, __gpu_report_written]
      | gpuops.vsphere.role_logic('common.outcome', profiles='profile', capacity='capacity', files='files') }}

- name: Show the GPU capacity
  ansible.builtin.debug:
    msg: >-
      {{ __gpu_report_written.table | gpuops.vsphere.role_logic('gpu_report.with_refusal', [__gpu_report_declared])
      | gpuops.vsphere.role_logic('tables.shown') }}
