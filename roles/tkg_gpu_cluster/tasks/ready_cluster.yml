---
# The operators' modules change nothing here, but only a real run waits until what they installed is ready.
- name: Validate the GPU stack
  ansible.builtin.import_role:
    name: gpuops.vsphere.gpu_operator
    tasks_from: cluster
  vars:
    __gpu_operator_stack: >-
      {{ __tkg_gpu_cluster_current.stack
      | gpuops.vsphere.role_logic('clusters.with_expected_nodes', tkg_gpu_cluster_result.clusters[__tkg_gpu_cluster_index]) }}

- name: Note the result
  ansible.builtin.set_fact:
    tkg_gpu_cluster_result: >-
      {{ [__gpu_operator_network, __gpu_operator_installed, __gpu_operator_validated]
      | gpuops.vsphere.role_logic('common.outcome', tkg_gpu_cluster_result, clusters='cluster', nodes='nodes') }}
