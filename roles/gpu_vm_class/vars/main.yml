---
__gpu_vm_class_inputs:
  datacenter: "{{ gpu_vm_class_datacenter }}"
  cluster: "{{ gpu_vm_class_cluster }}"
  items: "{{ gpu_vm_class_classes }}"
__gpu_vm_class_calls: >-
  {{ __gpu_vm_class_inputs | gpuops.vsphere.role_logic('clusters.scoped_items', 'gpu_vm_class_classes') }}
