---
- name: Declare profiles and write every format
  hosts: localhost
  gather_facts: false
  vars_files: [vars/scratch.yml]
  roles:
    - role: gpuops.vsphere.gpu_report
      gpu_report_profiles:
        - {name: L4 12C, vgpu_profile: nvidia_l4-12c, description: For notebooks}
        - {name: Task worker, vgpu_profile: nvidia_l4-3q, description: Shares a GPU with the desktops}
      gpu_report_dest: "{{ scratch }}"
      gpu_report_formats: [HTML, json, csv, prometheus, table]
