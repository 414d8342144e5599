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
