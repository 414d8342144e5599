---
# For the playbook site, after a preflight that found every cluster ready and as declared.
- name: Validate one cluster after the other
  ansible.builtin.include_tasks: verify_cluster.yml
  loop: "{{ range(tkg_gpu_cluster_result.clusters | length) | list }}"
  loop_control:
    loop_var: __tkg_gpu_cluster_index
    label: "{{ __tkg_gpu_cluster_current.name }}"
