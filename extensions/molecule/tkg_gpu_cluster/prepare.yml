---
- name: Prepare the hosts that need no reboot, the class and the namespace
  hosts: localhost
  gather_facts: false
  vars:
    esxi_gpu_hosts: [esx01.example.com, esx02.example.com]
  vars_files:
    - ../../../examples/site.yml
    - ../../../tests/lab/demo-vars.yml
  roles:
    - gpuops.vsphere.esxi_gpu
    - gpuops.vsphere.gpu_vm_class
    - gpuops.vsphere.gpu_namespace
