---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars_files:
    - ../../../examples/site.yml
    - ../../../tests/lab/demo-vars.yml
  roles:
    - gpuops.vsphere.esxi_gpu
