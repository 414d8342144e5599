---
- name: Delete the confirmed cluster, and wait until it is gone
  gpuops.vsphere.tkg_cluster:
    name: "{{ __gpuops_options.name }}"
  vars:
    __gpuops_options: >-
      {{ __tkg_gpu_cluster_inputs
      | gpuops.vsphere.role_logic('clusters.cluster_to_delete', tkg_gpu_cluster_confirm_delete) }}
  register: __tkg_gpu_cluster_deleted

- name: Note the result
  ansible.builtin.set_fact:
    tkg_gpu_cluster_result: >-
      {{ [__tkg_gpu_cluster_deleted] | gpuops.vsphere.role_logic('common.outcome', clusters='cluster', nodes='nodes') }}
