---
# meta/argument_specs.yml describes each variable.
gpu_namespace_datacenter: "{{ gpuops_vsphere_datacenter | default(none) }}"
gpu_namespace_cluster: "{{ gpuops_vsphere_cluster | default(none) }}"
gpu_namespace_library: {}
gpu_namespace_namespaces: []
gpu_namespace_verify_access: true
