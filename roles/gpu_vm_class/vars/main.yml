---
# The playbook site leaves these to remove.yml.
__gpu_vm_class_absent: >-
  {{ (gpu_vm_class_classes or []) | selectattr('state', 'defined') | selectattr('state', '==', 'absent') | list
  if __gpuops_in_site | default(false) else [] }}
