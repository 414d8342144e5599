---
- name: Bring up the cluster on its Supervisor
  ansible.builtin.import_tasks: supervisor.yml

- name: Write a kubeconfig for {{ __tkg_gpu_cluster_current.name }}
  gpuops.vsphere.supervisor_kubeconfig:
    dest: "{{ __tkg_gpu_cluster_current.kubeconfig.dest }}"
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_current.kubeconfig }}"
  when: __tkg_gpu_cluster_current.kubeconfig is not none
  register: __tkg_gpu_cluster_kubeconfig

- name: Install and validate the GPU stack
  ansible.builtin.import_role:
    name: gpuops.vsphere.gpu_operator
    tasks_from: cluster
  vars:
    __gpu_operator_stack: >-
      {{ __tkg_gpu_cluster_current.stack
      | gpuops.vsphere.role_logic('clusters.with_expected_nodes', __tkg_gpu_cluster_wait.result.cluster) }}

- name: Note the result
  ansible.builtin.set_fact:
    tkg_gpu_cluster_result: >-
      {{ [__tkg_gpu_cluster_wait.result, __tkg_gpu_cluster_kubeconfig, __gpu_operator_network,
      __gpu_operator_installed, __gpu_operator_validated]
      | gpuops.vsphere.role_logic('common.outcome', tkg_gpu_cluster_result, clusters='cluster', nodes='nodes') }}
