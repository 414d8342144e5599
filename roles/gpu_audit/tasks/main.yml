---
- name: Audit the GPU stack
  tags: [audit]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: gpu_audit
      register: __gpu_audit_checked

    - name: Let one host act for all that declare the same
      ansible.builtin.include_tasks:
        file: audit.yml
        apply:
          delegate_to: localhost
          connection: local
          become: false
      when: >-
        inventory_hostname
        | gpuops.vsphere.role_logic('common.acts_for_its_peers', ansible_play_batch, hostvars, '__gpu_audit_checked')
