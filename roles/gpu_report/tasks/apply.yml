---
- name: Change the profiles
  ansible.builtin.import_tasks: profiles.yml

- name: List the changes
  ansible.builtin.debug:
    msg: "{{ __gpu_report_declared.changes }}"
  when: __gpu_report_declared.changes | default([]) | length > 0

- name: Report
  ansible.builtin.import_tasks: verify.yml
