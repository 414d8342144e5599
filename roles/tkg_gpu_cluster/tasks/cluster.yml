---
- name: Bring up the cluster on its Supervisor
  ansible.builtin.import_tasks: supervisor.yml

- name: Install and validate the GPU stack
  ansible.builtin.import_role:
    name: gpuops.vsphere.gpu_operator
    tasks_from: cluster
  vars:
    __gpu_operator_stack: >-
      {{ __tkg_gpu_cluster_current.stack
      | gpuops.vsphere.role_logic('clusters.with_expected_nodes', __tkg_gpu_cluster_made.results[0].cluster) }}

- name: Note the result
  ansible.builtin.set_fact:
    tkg_gpu_cluster_result: >-
      {{ [__tkg_gpu_cluster_made, __gpu_operator_network, __gpu_operator_installed, __gpu_operator_validated]
      | gpuops.vsphere.role_logic('common.outcome', __tkg_gpu_cluster_so_far, clusters='cluster', nodes='nodes') }}
    __tkg_gpu_cluster_not_made: "{{ __tkg_gpu_cluster_still_not_made }}"
