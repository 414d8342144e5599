---
- name: Make a scratch vpxd.cfg
  hosts: localhost
  gather_facts: false
  vars_files: [vars/scratch.yml]
  tasks:
    - name: Start from an empty folder
      ansible.builtin.file:
        path: "{{ scratch }}"
        state: "{{ item }}"
        mode: "0700"
      loop: [absent, directory]

    - name: Write the file
      ansible.builtin.copy:
        dest: "{{ scratch }}/vpxd.cfg"
        content: "{{ original }}"
        mode: "0640"
