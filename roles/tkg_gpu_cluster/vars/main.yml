---
__tkg_gpu_cluster_inputs:
  datacenter: "{{ tkg_gpu_cluster_datacenter }}"
  cluster: "{{ tkg_gpu_cluster_cluster }}"
  items: "{{ tkg_gpu_cluster_clusters }}"
__tkg_gpu_cluster_calls: "{{ __tkg_gpu_cluster_inputs | gpuops.vsphere.role_logic('clusters.tkg_clusters') }}"
__tkg_gpu_cluster_current: "{{ __tkg_gpu_cluster_calls[__tkg_gpu_cluster_index] }}"
__tkg_gpu_cluster_private_kubeconfig: >-
  {{ inventory_hostname | gpuops.vsphere.role_logic('clusters.private_kubeconfig', __tkg_gpu_cluster_index) }}
__tkg_gpu_cluster_doomed: >-
  {{ __tkg_gpu_cluster_inputs | gpuops.vsphere.role_logic('clusters.cluster_to_delete', tkg_gpu_cluster_confirm_delete) }}

__tkg_gpu_cluster_is_dry: "{{ __tkg_gpu_cluster_check_mode or __gpuops_rehearsing | default(false) }}"
__tkg_gpu_cluster_progress: >-
  {{ __tkg_gpu_cluster_current.name }} ({{ __tkg_gpu_cluster_wait | gpuops.vsphere.role_logic('cluster_wait.progress') }})
__tkg_gpu_cluster_vcenter: "{{ __tkg_gpu_cluster_current | gpuops.vsphere.role_logic('gpu_slots.vcenter_options') }}"
__tkg_gpu_cluster_made: >-
  {{ __tkg_gpu_cluster_current | gpuops.vsphere.role_logic('cluster_wait.made', __tkg_gpu_cluster_planned,
  __tkg_gpu_cluster_wait | default({}), __tkg_gpu_cluster_kubeconfig | default({})) }}
__tkg_gpu_cluster_so_far: >-
  {{ tkg_gpu_cluster_result | default({}) | gpuops.vsphere.role_logic('clusters.carried_over', __tkg_gpu_cluster_index) }}

# In a dry run the clusters before this one have not taken their slots yet.
__tkg_gpu_cluster_not_made_before: >-
  {{ __tkg_gpu_cluster_not_made | default({})
  | gpuops.vsphere.role_logic('clusters.carried_over', __tkg_gpu_cluster_index) }}
__tkg_gpu_cluster_node_changes: >-
  {{ __tkg_gpu_cluster_current
  | gpuops.vsphere.role_logic('gpu_slots.all_changes', __tkg_gpu_cluster_not_made_before, __tkg_gpu_cluster_planned) }}
__tkg_gpu_cluster_still_not_made: >-
  {{ __tkg_gpu_cluster_current | gpuops.vsphere.role_logic('gpu_slots.not_made',
  __tkg_gpu_cluster_not_made_before, __tkg_gpu_cluster_planned, __tkg_gpu_cluster_is_dry) }}
__tkg_gpu_cluster_classes: >-
  {{ __tkg_gpu_cluster_classes_read | gpuops.vsphere.role_logic('gpu_slots.vm_classes',
  gpu_vm_class_result.vm_classes | default([]), __tkg_gpu_cluster_is_dry) }}
__tkg_gpu_cluster_capacity_call: >-
  {{ __tkg_gpu_cluster_current | gpuops.vsphere.role_logic('gpu_slots.capacity_call',
  __tkg_gpu_cluster_supervisors, __tkg_gpu_cluster_node_changes, __tkg_gpu_cluster_classes) }}
__tkg_gpu_cluster_verdict: >-
  {{ __tkg_gpu_cluster_node_changes | gpuops.vsphere.role_logic('gpu_slots.verdict', __tkg_gpu_cluster_classes,
  __tkg_gpu_cluster_capacity, __tkg_gpu_cluster_current.name, tkg_gpu_cluster_check_slots) }}

# ansible_check_mode does not know of the keyword check_mode.
__tkg_gpu_cluster_check_mode: >-
  {{ ansible_check_mode if __gpuops_site_rehearses | default(false)
  else __tkg_gpu_cluster_checked.check_mode | default(ansible_check_mode) }}
