---
# For the playbook delete_cluster. It deletes the declared cluster that tkg_gpu_cluster_confirm_delete names.
- name: Delete one cluster
  tags: [clusters]
  vars:
    __tkg_gpu_cluster_to_delete: >-
      {{ __tkg_gpu_cluster_inputs | gpuops.vsphere.role_logic('clusters.cluster_to_delete', tkg_gpu_cluster_confirm_delete) }}
    __tkg_gpu_cluster_deleted: >-
      {{ __tkg_gpu_cluster_standalone if __tkg_gpu_cluster_on_supervisor is skipped else __tkg_gpu_cluster_on_supervisor }}
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: tkg_gpu_cluster

    - name: Delete the confirmed cluster on its Supervisor, and wait until it is gone
      gpuops.vsphere.tkg_cluster:
        name: "{{ __tkg_gpu_cluster_to_delete.name }}"
        state: absent
      vars:
        __gpuops_options: "{{ __tkg_gpu_cluster_to_delete }}"
      when: "'platform' not in __tkg_gpu_cluster_to_delete"
      register: __tkg_gpu_cluster_on_supervisor

    - name: Delete the confirmed standalone cluster, and wait until it is gone
      gpuops.vsphere.tkg_standalone_cluster:
        name: "{{ __tkg_gpu_cluster_to_delete.name }}"
        platform: "{{ __tkg_gpu_cluster_to_delete.platform }}"
        state: absent
      vars:
        __gpuops_options: "{{ __tkg_gpu_cluster_to_delete }}"
      when: "'platform' in __tkg_gpu_cluster_to_delete"
      register: __tkg_gpu_cluster_standalone

    - name: Show what is deleted, and on which server
      ansible.builtin.debug:
        msg: >-
          {{ [__tkg_gpu_cluster_deleted.management_cluster | default(none) or __tkg_gpu_cluster_deleted.api_server]
          | product(__tkg_gpu_cluster_deleted.changes or ['nothing to change']) | map('join', ': ') | list }}

    - name: Record the result
      ansible.builtin.set_fact:
        tkg_gpu_cluster_result: {changes: "{{ __tkg_gpu_cluster_deleted.changes }}", unmet: [], clusters: [], nodes: []}
