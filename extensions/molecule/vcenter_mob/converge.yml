---
- name: Switch the browser on
  hosts: localhost
  gather_facts: false
  vars_files: [vars/scratch.yml]
  roles:
    - role: gpuops.vsphere.vcenter_mob
      vcenter_mob_allow_restart: true
      vcenter_mob_path: "{{ scratch }}/vpxd.cfg"
      vcenter_mob_restart_command: echo restart >> {{ scratch | quote }}/restarts
      vcenter_mob_status_command: echo up
