---
- name: Prepare the hosts
  tags: [hosts]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: esxi_gpu
      register: __esxi_gpu_checked

    - name: Read the declaration
      ansible.builtin.set_fact:
        __esxi_gpu_declaration: >-
          {{ __esxi_gpu_inputs | gpuops.vsphere.role_logic('esxi_gpu.declaration', inventory_hostname) }}

    - name: Let one host of the play act for each vCenter
      ansible.builtin.include_tasks:
        file: converge.yml
        apply:
          delegate_to: localhost
          connection: local
          become: false
      when: __esxi_gpu_jobs | length > 0
