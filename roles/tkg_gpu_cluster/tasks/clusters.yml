---
- name: Start a new result
  ansible.builtin.set_fact:
    tkg_gpu_cluster_result: {changes: [], unmet: [], clusters: [], nodes: []}
    __tkg_gpu_cluster_not_made: {}

# Over positions, because Ansible prints loop items and these hold secrets.
- name: Take the clusters one by one
  ansible.builtin.include_tasks:
    file: "{{ 'cluster' if __tkg_gpu_cluster_current.platform == 'supervisor' else 'standalone' }}.yml"
  loop: "{{ range(__tkg_gpu_cluster_calls | length) | list }}"
  loop_control:
    loop_var: __tkg_gpu_cluster_index
    label: "{{ __tkg_gpu_cluster_current.name }}"
