---
# meta/argument_specs.yml describes each variable.
vsan_storage_datacenter: "{{ gpuops_vsphere_datacenter | default(none) }}"
vsan_storage_cluster: "{{ gpuops_vsphere_cluster | default(none) }}"
vsan_storage_policies: []
vsan_storage_services: {}
vsan_storage_validation: {}
