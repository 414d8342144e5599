---
- name: Check the cluster on its Supervisor
  ansible.builtin.import_tasks: supervisor.yml

- name: Check the operators
  ansible.builtin.import_role:
    name: gpuops.vsphere.gpu_operator
    tasks_from: operators
  vars:
    __gpu_operator_stack: >-
      {{ __tkg_gpu_cluster_current.stack
      | gpuops.vsphere.role_logic('clusters.with_expected_nodes', __tkg_gpu_cluster_made.results[0].cluster) }}

- name: Note the result
  ansible.builtin.set_fact:
    tkg_gpu_cluster_result: >-
      {{ [__tkg_gpu_cluster_made, __gpu_operator_network, __gpu_operator_installed]
      | gpuops.vsphere.role_logic('common.outcome', __tkg_gpu_cluster_so_far, clusters='cluster', nodes='nodes') }}
    __tkg_gpu_cluster_not_made: "{{ __tkg_gpu_cluster_still_not_made }}"
