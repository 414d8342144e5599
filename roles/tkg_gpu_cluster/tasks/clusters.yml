---
# Over positions, because Ansible prints loop items and these hold secrets.
- name: Take the clusters one by one
  ansible.builtin.include_tasks:
    file: >-
      {{ __tkg_gpu_cluster_current | gpuops.vsphere.role_logic('clusters.task_file', __gpuops_rehearsing | default(false)) }}
  loop: "{{ __tkg_gpu_cluster_calls | gpuops.vsphere.role_logic('common.positions') }}"
  loop_control:
    loop_var: __tkg_gpu_cluster_index
    label: "{{ __tkg_gpu_cluster_current.name }}"
