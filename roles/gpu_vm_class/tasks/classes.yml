---
- name: Give each VM class its vGPUs and DirectPath devices
  gpuops.vsphere.vm_class_pci:
  vars:
    __gpuops_options:
      - datacenter: "{{ gpu_vm_class_datacenter }}"
        cluster: "{{ gpu_vm_class_cluster }}"
        items: "{{ (gpu_vm_class_classes or []) | reject('in', __gpu_vm_class_absent) | list }}"
  register: __gpu_vm_class_declared

- name: Record the result
  ansible.builtin.set_fact:
    gpu_vm_class_result:
      changes: "{{ __gpu_vm_class_declared.changes }}"
      unmet: "{{ __gpu_vm_class_declared.unmet }}"
      vm_classes: "{{ __gpu_vm_class_declared.vm_classes }}"
