---
# meta/argument_specs.yml describes each variable.
tkg_gpu_cluster_datacenter: "{{ gpuops_vsphere_datacenter | default(none) }}"
tkg_gpu_cluster_cluster: "{{ gpuops_vsphere_cluster | default(none) }}"
tkg_gpu_cluster_clusters: []
tkg_gpu_cluster_check_slots: fail
tkg_gpu_cluster_confirm_delete: null
