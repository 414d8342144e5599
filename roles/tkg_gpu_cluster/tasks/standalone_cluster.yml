---
# One cluster of standalone TKG. __gpuops_options hands its declared options to the module.
- name: Bring up the control plane and the workers of {{ __tkg_gpu_cluster_current.name }}
  gpuops.vsphere.tkg_standalone_cluster:
    name: "{{ __tkg_gpu_cluster_current.name }}"
    platform: "{{ __tkg_gpu_cluster_current.platform }}"
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_current.cluster }}"
  register: __tkg_gpu_cluster_applied

- name: Show what changes in {{ __tkg_gpu_cluster_current.name }}
  ansible.builtin.debug:
    msg: >-
      {{ [__tkg_gpu_cluster_applied.management_cluster] | product(__tkg_gpu_cluster_applied.changes)
      | map('join', ': ') | list }}
  when: __tkg_gpu_cluster_applied.changes | length > 0

- name: Install and validate the GPU software in the cluster
  block:
    # Check mode needs it too. The task names no size or machine, so it can change nothing but this file.
    - name: Write a temporary admin kubeconfig for {{ __tkg_gpu_cluster_current.name }}
      gpuops.vsphere.tkg_standalone_cluster:
        name: "{{ __tkg_gpu_cluster_current.name }}"
        platform: "{{ __tkg_gpu_cluster_current.platform }}"
        namespace: "{{ __tkg_gpu_cluster_applied.cluster.namespace }}"
        kubeconfig_dest: "{{ __tkg_gpu_cluster_current.temporary_kubeconfig }}"
        wait: false
      vars:
        __gpuops_options: >-
          {{ __tkg_gpu_cluster_current.cluster | dict2items | selectattr('key', 'in', ['management_cluster', 'timeout'])
          | rejectattr('value', 'none') | items2dict }}
      when: __tkg_gpu_cluster_applied.cluster.endpoint is not none
      check_mode: false
      diff: false
      changed_when: false

    - name: Install NVIDIA's operators and validate every GPU node
      ansible.builtin.import_role:
        name: gpuops.vsphere.gpu_operator
        tasks_from: cluster
      vars:
        __gpuops_stack: >-
          {{ __tkg_gpu_cluster_current.stack
          | gpuops.vsphere.role_logic('clusters.with_expected_nodes', __tkg_gpu_cluster_applied.cluster) }}
        __gpuops_stack_dry_run: "{{ __tkg_gpu_cluster_dry_run }}"
  always:
    - name: Remove the temporary kubeconfig
      ansible.builtin.file:
        path: "{{ __tkg_gpu_cluster_current.temporary_kubeconfig }}"
        state: absent
      check_mode: false
      diff: false
      changed_when: false

- name: Add the cluster to the result
  ansible.builtin.set_fact:
    tkg_gpu_cluster_result: "{{ tkg_gpu_cluster_result | combine(__tkg_gpu_cluster_addition, list_merge='append') }}"
  vars:
    __tkg_gpu_cluster_addition:
      changes: "{{ __tkg_gpu_cluster_applied.changes + __gpuops_stack_result.changes }}"
      # The operators' modules name a missing cluster after its kubeconfig file.
      unmet: >-
        {{ __gpuops_stack_result.unmet | selectattr('kind', '==', 'cluster')
        | map('combine', {'name': __tkg_gpu_cluster_current.name}) | list
        + __gpuops_stack_result.unmet | rejectattr('kind', '==', 'cluster') | list }}
      clusters: ["{{ __tkg_gpu_cluster_applied.cluster }}"]
      nodes: "{{ __gpuops_stack_result.nodes }}"
