---
- name: Check the profiles
  ansible.builtin.import_tasks: profiles.yml

- name: Check the scope, the formats and the folder
  gpuops.vsphere.gpu_capacity_report:
  vars:
    __gpuops_options: "{{ __gpu_report_calls.trial }}"
