---
- name: Start an empty result
  ansible.builtin.set_fact:
    tkg_gpu_cluster_result: {changes: [], unmet: [], clusters: [], nodes: []}
    __tkg_gpu_cluster_earlier_nodes: {}

# Each item is supervisor_cluster.yml or standalone_cluster.yml, and __tkg_gpu_cluster_current is its cluster.
# The clusters cannot be the items, because Ansible prints items and these hold secrets.
- name: Bring up one cluster after the other
  ansible.builtin.include_tasks: "{{ __tkg_gpu_cluster_task_file }}"
  loop: "{{ __tkg_gpu_cluster_declared | map(attribute='task_file') | list }}"
  loop_control:
    loop_var: __tkg_gpu_cluster_task_file
    index_var: __tkg_gpu_cluster_index
    label: "{{ __tkg_gpu_cluster_current.name }}"
