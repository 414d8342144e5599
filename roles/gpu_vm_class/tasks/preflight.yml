---
# The preflight of the playbook site. On its own, the role needs none: vm_class_pci checks the whole list first.
- name: Check the classes
  ansible.builtin.import_tasks: classes.yml

- name: Record whether a VM class has to change
  ansible.builtin.set_fact:
    __gpuops_classes_converged: >-
      {{ not (gpu_vm_class_result.changes or gpu_vm_class_result.unmet or __gpu_vm_class_declared.pending) }}
