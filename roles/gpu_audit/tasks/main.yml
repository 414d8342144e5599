---
- name: Audit the GPU stack
  tags: [audit]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: gpu_audit
      register: __gpu_audit_checked

    - name: Run the audit once for all inventory hosts that have the same variables
      ansible.builtin.include_tasks:
        file: apply.yml
        apply:
          delegate_to: localhost
          connection: local
          become: false
      when: lookup('gpuops.vsphere.first_host_with', '__gpu_audit_checked.fingerprint')
