---
- name: Bring up the control plane and the workers of {{ __tkg_gpu_cluster_current.name }}
  gpuops.vsphere.tkg_standalone_cluster:
    name: "{{ __tkg_gpu_cluster_current.name }}"
    platform: "{{ __tkg_gpu_cluster_current.platform }}"
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_current.cluster }}"
  register: __tkg_gpu_cluster_written

- name: Show what changes in {{ __tkg_gpu_cluster_current.name }}
  ansible.builtin.debug:
    msg: "{{ [__tkg_gpu_cluster_written] | gpuops.vsphere.role_logic('clusters.changes_by_server') }}"
  when: __tkg_gpu_cluster_written is changed and not __gpuops_rehearsing | default(false)

- name: Work inside the cluster
  block:
    # Check mode needs it too, and must not write kubeconfig_dest.
    - name: Borrow the admin kubeconfig of {{ __tkg_gpu_cluster_current.name }}
      gpuops.vsphere.tkg_standalone_cluster:
        name: "{{ __tkg_gpu_cluster_current.name }}"
        platform: "{{ __tkg_gpu_cluster_current.platform }}"
      vars:
        __gpuops_options: >-
          {{ __tkg_gpu_cluster_current | gpuops.vsphere.role_logic('clusters.export_call',
          __tkg_gpu_cluster_written.cluster, __tkg_gpu_cluster_private_kubeconfig) }}
      when: __tkg_gpu_cluster_written.cluster.endpoint is not none
      check_mode: false
      diff: false
      changed_when: false

    - name: Install and validate the GPU stack
      ansible.builtin.import_role:
        name: gpuops.vsphere.gpu_operator
        tasks_from: cluster
      vars:
        __gpu_operator_stack: >-
          {{ __tkg_gpu_cluster_current.stack | gpuops.vsphere.role_logic('clusters.standalone_stack',
          __tkg_gpu_cluster_written.cluster, __tkg_gpu_cluster_private_kubeconfig) }}
  always:
    - name: Remove the borrowed kubeconfig
      ansible.builtin.file:
        path: "{{ __tkg_gpu_cluster_private_kubeconfig }}"
        state: absent
      check_mode: false
      diff: false
      changed_when: false

- name: Note the result
  ansible.builtin.set_fact:
    tkg_gpu_cluster_result: >-
      {{ [__tkg_gpu_cluster_written, __gpu_operator_network,
      __gpu_operator_installed, __gpu_operator_validated]
      | gpuops.vsphere.role_logic('clusters.standalone_outcome', __tkg_gpu_cluster_so_far, __tkg_gpu_cluster_current.name) }}
    __tkg_gpu_cluster_not_made: "{{ __tkg_gpu_cluster_not_made_before }}"
