---
- name: Change the library and the namespaces
  ansible.builtin.import_tasks: namespaces.yml

- name: List the changes
  ansible.builtin.debug:
    msg: "{{ gpu_namespace_result.changes }}"
  when: gpu_namespace_result.changes | length > 0

- name: Check access to the namespaces
  ansible.builtin.import_tasks: verify.yml
