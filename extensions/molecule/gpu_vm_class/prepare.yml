---
- name: Prepare the hosts that need no reboot
  hosts: localhost
  gather_facts: false
  vars:
    esxi_gpu_hosts: [esx01.example.com, esx02.example.com]
  vars_files:
    - ../../../examples/site.yml
    - ../../../tests/lab/demo-vars.yml
  roles:
    - gpuops.vsphere.esxi_gpu
