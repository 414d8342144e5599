---
- name: Check the file, the backup and the restarts
  hosts: localhost
  gather_facts: false
  vars_files: [vars/scratch.yml]
  tasks:
    - name: Find the backups
      ansible.builtin.find:
        paths: "{{ scratch }}"
        patterns: "*.backup"
      register: backups

    - name: One line was added, the old file was kept, and two runs restarted vpxd once
      ansible.builtin.assert:
        that:
          - lookup('ansible.builtin.file', scratch ~ '/vpxd.cfg', rstrip=false) == original | replace('<locale>', added ~ '<locale>')
          - backups.matched == 1
          - lookup('ansible.builtin.file', backups.files[0].path, rstrip=false) == original
          - lookup('ansible.builtin.file', scratch ~ '/restarts') == 'restart'
      vars:
        added: "<enableDebugBrowse>true</enableDebugBrowse>\n    "
