---
- name: Delete one cluster
  tags: [clusters]
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: tkg_gpu_cluster

    - name: Delete the confirmed cluster on its Supervisor, and wait until it is gone
      gpuops.vsphere.tkg_cluster:
        name: "{{ __gpuops_options.name }}"
      vars:
        __gpuops_options: "{{ __tkg_gpu_cluster_doomed }}"
      when: "'platform' not in __tkg_gpu_cluster_doomed"
      register: __tkg_gpu_cluster_deleted

    - name: Delete the confirmed standalone cluster, and wait until it is gone
      gpuops.vsphere.tkg_standalone_cluster:
        name: "{{ __gpuops_options.name }}"
        platform: "{{ __gpuops_options.platform }}"
      vars:
        __gpuops_options: "{{ __tkg_gpu_cluster_doomed }}"
      when: "'platform' in __tkg_gpu_cluster_doomed"
      register: __tkg_gpu_cluster_deleted_standalone

    - name: Show what goes
      ansible.builtin.debug:
        msg: >-
          {{ [__tkg_gpu_cluster_deleted, __tkg_gpu_cluster_deleted_standalone]
          | gpuops.vsphere.role_logic('clusters.changes_by_server') }}

    - name: Note the result
      ansible.builtin.set_fact:
        tkg_gpu_cluster_result: >-
          {{ [__tkg_gpu_cluster_deleted, __tkg_gpu_cluster_deleted_standalone]
          | gpuops.vsphere.role_logic('common.outcome', clusters='cluster', nodes='nodes') }}
