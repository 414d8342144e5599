---
- name: Check every cluster and its operator before changing any
  ansible.builtin.include_tasks:
    file: clusters.yml
    apply:
      check_mode: true
      diff: false
      vars:
        __gpuops_rehearsing: true
  when:
    - not (__tkg_gpu_cluster_check_mode or __gpuops_site_rehearses | default(false))

- name: Start a new result
  ansible.builtin.set_fact:
    tkg_gpu_cluster_result: {changes: [], unmet: [], clusters: [], nodes: []}

- name: Change the clusters
  ansible.builtin.import_tasks: clusters.yml
