---
# meta/argument_specs.yml describes each variable.
gpu_operator_datacenter: "{{ gpuops_vsphere_datacenter | default(none) }}"
gpu_operator_cluster: "{{ gpuops_vsphere_cluster | default(none) }}"
gpu_operator_clusters: []
