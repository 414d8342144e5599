---
- name: Create or update the DirectPath Profiles
  ansible.builtin.import_tasks: profiles.yml

- name: List the changes to the DirectPath Profiles
  ansible.builtin.debug:
    msg: "{{ __gpu_report_declared.changes }}"
  when: __gpu_report_declared.changes | default([]) | length > 0

- name: Write and show the report
  ansible.builtin.import_tasks: verify.yml
