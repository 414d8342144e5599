---
__gpu_vm_class_inputs:
  datacenter: "{{ gpu_vm_class_datacenter }}"
  cluster: "{{ gpu_vm_class_cluster }}"
  items: "{{ gpu_vm_class_classes }}"
__gpu_vm_class_calls: >-
  {{ __gpu_vm_class_inputs | gpuops.vsphere.role_logic('clusters.scoped_items', 'gpu_vm_class_classes') }}
# ansible_check_mode does not know of the keyword check_mode.
__gpu_vm_class_check_mode: >-
  {{ ansible_check_mode if __gpuops_site_rehearses | default(false)
  else __gpu_vm_class_checked.check_mode | default(ansible_check_mode) }}
