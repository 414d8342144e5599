---
# meta/argument_specs.yml describes each variable.
gpu_vm_class_datacenter: "{{ gpuops_vsphere_datacenter | default(none) }}"
gpu_vm_class_cluster: "{{ gpuops_vsphere_cluster | default(none) }}"
gpu_vm_class_classes: []
