---
# `until` would repeat one name for the whole wait. A new round has a new name, which is how the count shows.
- name: Wait for {{ __tkg_gpu_cluster_progress }}
  gpuops.vsphere.tkg_cluster_info:
  vars:
    __gpuops_options: >-
      {{ __tkg_gpu_cluster_current | gpuops.vsphere.role_logic('cluster_wait.next_call', __tkg_gpu_cluster_wait) }}
  register: __tkg_gpu_cluster_seen
  failed_when: __tkg_gpu_cluster_seen.clusters is not defined

- name: Note the cluster's state
  ansible.builtin.set_fact:
    __tkg_gpu_cluster_wait: >-
      {{ __tkg_gpu_cluster_wait | gpuops.vsphere.role_logic('cluster_wait.after_round', __tkg_gpu_cluster_seen) }}

- name: Wait for the other nodes
  ansible.builtin.include_tasks: wait.yml
  when: __tkg_gpu_cluster_wait.waits
