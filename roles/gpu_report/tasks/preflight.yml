---
- name: Check the profiles
  ansible.builtin.import_tasks: profiles.yml

- name: Check the scope, the formats and the folder
  gpuops.vsphere.gpu_capacity_report:
  vars:
    __gpuops_options:
      - "{{ __gpu_report_options }}"
      - per_host: false

- name: Record whether a profile has to change
  ansible.builtin.set_fact:
    __gpuops_report_converged: "{{ not __gpu_report_declared.changes | default([]) }}"
