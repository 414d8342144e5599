---
- name: Start without reports
  hosts: localhost
  gather_facts: false
  vars_files: [vars/scratch.yml]
  tasks:
    - name: Remove what an earlier run left
      ansible.builtin.file:
        path: "{{ scratch }}"
        state: absent
