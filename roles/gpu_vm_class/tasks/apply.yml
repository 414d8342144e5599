---
- name: Change the classes
  ansible.builtin.import_tasks: classes.yml

- name: List the changes
  ansible.builtin.debug:
    msg: "{{ gpu_vm_class_result.changes }}"
  when: gpu_vm_class_result.changes | length > 0
