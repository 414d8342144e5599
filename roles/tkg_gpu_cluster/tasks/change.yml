---
# Leaves what tkg_cluster changed, and the cluster's last state, in __tkg_gpu_cluster_wait.result.
- name: Check that the new nodes would get their GPUs
  ansible.builtin.include_tasks: slots.yml
  when:
    - tkg_gpu_cluster_check_slots | gpuops.vsphere.role_logic('gpu_slots.mode') != 'skip'
    - __tkg_gpu_cluster_planned | gpuops.vsphere.role_logic('gpu_slots.adds_nodes')

- name: Bring up the control plane and the workers of {{ __tkg_gpu_cluster_current.name }}
  gpuops.vsphere.tkg_cluster:
    name: "{{ __tkg_gpu_cluster_current.name }}"
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_current | gpuops.vsphere.role_logic('cluster_wait.write_call') }}"
  when:
    - not __tkg_gpu_cluster_is_dry
    - __tkg_gpu_cluster_planned.changes is truthy or __tkg_gpu_cluster_planned.unmet is truthy
  register: __tkg_gpu_cluster_sent

- name: Show what changes in {{ __tkg_gpu_cluster_current.name }}
  ansible.builtin.debug:
    msg: "{{ [__tkg_gpu_cluster_sent] | gpuops.vsphere.role_logic('clusters.changes_by_server') }}"
  when: __tkg_gpu_cluster_sent is changed

- name: Note the cluster's state
  ansible.builtin.set_fact:
    __tkg_gpu_cluster_wait: >-
      {{ __tkg_gpu_cluster_current
      | gpuops.vsphere.role_logic('cluster_wait.begin', __tkg_gpu_cluster_planned, __tkg_gpu_cluster_sent) }}

- name: Wait for the nodes
  ansible.builtin.include_tasks: wait.yml
  when: __tkg_gpu_cluster_wait.waits and not __tkg_gpu_cluster_is_dry

- name: Stop, since the cluster did not become ready
  ansible.builtin.fail:
    msg: "{{ __tkg_gpu_cluster_wait.failure }}"
  when: __tkg_gpu_cluster_wait.failure is not none

- name: Write a kubeconfig for {{ __tkg_gpu_cluster_current.name }}
  gpuops.vsphere.supervisor_kubeconfig:
    dest: "{{ __tkg_gpu_cluster_current.kubeconfig.dest }}"
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_current.kubeconfig }}"
  when: __tkg_gpu_cluster_current.kubeconfig is not none
  register: __tkg_gpu_cluster_kubeconfig
