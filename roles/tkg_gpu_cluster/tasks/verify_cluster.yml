---
# The operators need no change here, but the preflight did not wait until they are ready.
- name: Wait for NVIDIA's operators and validate every GPU node
  ansible.builtin.import_role:
    name: gpuops.vsphere.gpu_operator
    tasks_from: cluster
  vars:
    __gpuops_stack: >-
      {{ __tkg_gpu_cluster_current.stack
      | gpuops.vsphere.role_logic('clusters.with_expected_nodes', tkg_gpu_cluster_result.clusters[__tkg_gpu_cluster_index]) }}
    __gpuops_stack_dry_run: false

- name: Add the validated nodes to the preflight's result
  ansible.builtin.set_fact:
    tkg_gpu_cluster_result: "{{ tkg_gpu_cluster_result | combine(__tkg_gpu_cluster_addition, list_merge='append') }}"
  vars:
    __tkg_gpu_cluster_addition:
      changes: "{{ __gpuops_stack_result.changes }}"
      nodes: "{{ __gpuops_stack_result.nodes }}"
