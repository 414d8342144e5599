---
- name: Plan the control plane and the workers of {{ __tkg_gpu_cluster_current.name }}
  gpuops.vsphere.tkg_cluster:
    name: "{{ __tkg_gpu_cluster_current.name }}"
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_current.cluster }}"
  check_mode: true
  diff: "{{ ansible_diff_mode and __tkg_gpu_cluster_check_mode }}"
  changed_when: __tkg_gpu_cluster_check_mode and __tkg_gpu_cluster_planned.changes | default([]) | length > 0
  register: __tkg_gpu_cluster_planned

- name: Change the cluster, or wait for it
  ansible.builtin.include_tasks: change.yml
  when: __tkg_gpu_cluster_current | gpuops.vsphere.role_logic('cluster_wait.has_work', __tkg_gpu_cluster_planned)
