---
__tkg_gpu_cluster_inputs:
  datacenter: "{{ tkg_gpu_cluster_datacenter }}"
  cluster: "{{ tkg_gpu_cluster_cluster }}"
  items: "{{ tkg_gpu_cluster_clusters }}"
  may_be_absent: "{{ __gpuops_in_site | default(false) }}"
  confirmed: "{{ tkg_gpu_cluster_confirm_delete }}"
# The checked clusters, each with the options of every module that works on it.
__tkg_gpu_cluster_listed: >-
  {{ __tkg_gpu_cluster_inputs
  | gpuops.vsphere.role_logic('clusters.tkg_clusters', tkg_gpu_cluster_check_slots, inventory_hostname) }}
__tkg_gpu_cluster_declared: "{{ __tkg_gpu_cluster_listed | rejectattr('is_absent') | list }}"
__tkg_gpu_cluster_absent: "{{ __tkg_gpu_cluster_listed | selectattr('is_absent') | list }}"
__tkg_gpu_cluster_retiring: "{{ __tkg_gpu_cluster_absent[tkg_gpu_cluster_position] }}"
__tkg_gpu_cluster_current: "{{ __tkg_gpu_cluster_declared[__tkg_gpu_cluster_index] }}"

# ansible_check_mode does not know of the keyword check_mode.
__tkg_gpu_cluster_check_mode: >-
  {{ ansible_check_mode if __gpuops_in_site | default(false) else __tkg_gpu_cluster_checked.check_mode }}
__tkg_gpu_cluster_dry_run: "{{ __tkg_gpu_cluster_check_mode or __gpuops_preflight | default(false) }}"
__tkg_gpu_cluster_hosts_will_change: >-
  {{ esxi_gpu_result.changes | default([]) is truthy or esxi_gpu_result.pending | default([]) is truthy }}

__tkg_gpu_cluster_starting_pools: "{{ __tkg_gpu_cluster_plan.node_changes | selectattr('starts_nodes') | list }}"
__tkg_gpu_cluster_name_and_ready_nodes: >-
  {{ __tkg_gpu_cluster_current.name }}
  ({{ __tkg_gpu_cluster_plan.cluster.ready_nodes if __tkg_gpu_cluster_plan.cluster.ready_nodes is not none else '?' }}
  of {{ __tkg_gpu_cluster_plan.cluster.nodes }} nodes ready)
__tkg_gpu_cluster_latest: >-
  {{ __tkg_gpu_cluster_plan if __tkg_gpu_cluster_applied is skipped else __tkg_gpu_cluster_applied }}
