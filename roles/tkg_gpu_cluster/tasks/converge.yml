---
- name: Check every cluster and its operator before changing any
  ansible.builtin.import_tasks: clusters.yml
  check_mode: true
  diff: false
  vars:
    __gpuops_rehearsing: true
  when: not (ansible_check_mode or __gpuops_site_rehearses | default(false))

- name: Change the clusters
  ansible.builtin.import_tasks: clusters.yml
