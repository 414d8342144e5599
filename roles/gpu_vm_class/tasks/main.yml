---
- name: Declare the VM classes
  tags: [classes]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: gpu_vm_class
      register: __gpu_vm_class_checked

    - name: Apply the VM classes, once for all play hosts that have the same variables
      ansible.builtin.include_tasks:
        file: apply.yml
        apply:
          delegate_to: localhost
          connection: local
          become: false
      when: lookup('gpuops.vsphere.first_host_with', '__gpu_vm_class_checked.fingerprint')
