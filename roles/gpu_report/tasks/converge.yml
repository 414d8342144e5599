---
- name: Check the whole declaration before changing anything
  ansible.builtin.include_tasks:
    file: rehearse.yml
    apply:
      check_mode: true
      diff: false
      vars:
        __gpuops_rehearsing: true
  when: __gpuops_rehearsing | default(false) or __gpu_report_rehearses_itself

- name: Declare the profiles and report
  ansible.builtin.include_tasks: report.yml
  when: not __gpuops_rehearsing | default(false)
