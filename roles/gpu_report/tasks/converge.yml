---
- name: Check the whole declaration before changing anything
  ansible.builtin.include_tasks:
    file: rehearse.yml
    apply:
      check_mode: true
      diff: false
      vars:
        __gpuops_rehearsing: true
  when:
    - not (__gpu_report_checked.check_mode | default(ansible_check_mode) or __gpuops_site_rehearses | default(false))
    - gpu_report_profiles is truthy

- name: Change the profiles
  ansible.builtin.import_tasks: profiles.yml

- name: Report
  ansible.builtin.import_tasks: report.yml
