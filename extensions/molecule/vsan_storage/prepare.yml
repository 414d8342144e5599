---
- name: Prepare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Create the namespace
      gpuops.vsphere.supervisor_namespace:
        name: ml
