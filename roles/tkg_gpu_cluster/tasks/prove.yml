---
# After a rehearsal that found every cluster ready and as declared. Its result is added to.
- name: Take the clusters one by one
  ansible.builtin.include_tasks: ready_cluster.yml
  loop: "{{ __tkg_gpu_cluster_calls | gpuops.vsphere.role_logic('common.positions') }}"
  loop_control:
    loop_var: __tkg_gpu_cluster_index
    label: "{{ __tkg_gpu_cluster_current.name }}"
