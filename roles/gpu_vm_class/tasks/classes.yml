---
- name: Give each VM class its vGPUs and DirectPath devices
  gpuops.vsphere.vm_class_pci:
    name: "{{ gpu_vm_class_item.name }}"
  vars:
    __gpuops_options: "{{ gpu_vm_class_item }}"
  loop: "{{ __gpu_vm_class_calls }}"
  loop_control:
    loop_var: gpu_vm_class_item
    label: "{{ gpu_vm_class_item.name }}"
  register: __gpu_vm_class_written

- name: Note the result
  ansible.builtin.set_fact:
    gpu_vm_class_result: >-
      {{ [__gpu_vm_class_written] | gpuops.vsphere.role_logic('common.outcome', vm_classes='vm_class') }}
