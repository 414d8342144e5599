---
# The file's name is the loop item, since Ansible renders it once more without the host's variables.
- name: Take the clusters one by one
  ansible.builtin.include_tasks: "{{ __tkg_gpu_cluster_file }}"
  loop: >-
    {{ __tkg_gpu_cluster_calls | gpuops.vsphere.role_logic('clusters.task_files', __gpuops_rehearsing | default(false)) }}
  loop_control:
    loop_var: __tkg_gpu_cluster_file
    index_var: __tkg_gpu_cluster_index
    label: "{{ __tkg_gpu_cluster_current.name }}"
