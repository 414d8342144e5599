---
# The preflight of the playbook site. On its own, the role needs none: vm_class_pci checks the whole list first.
- name: Check the classes
  ansible.builtin.import_tasks: classes.yml
