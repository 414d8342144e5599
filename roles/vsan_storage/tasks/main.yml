---
- name: Configure vSAN storage
  tags: [storage]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: vsan_storage
      register: __vsan_storage_checked

    - name: Check every policy, the services and the cluster before changing any
      ansible.builtin.include_tasks:
        file: preflight.yml
        apply:
          delegate_to: localhost
          connection: local
          become: false
          check_mode: true
          diff: false
          vars:
            __gpuops_preflight: true
      when:
        - lookup('gpuops.vsphere.first_host_with', '__vsan_storage_checked.fingerprint')
        - not __vsan_storage_checked.check_mode
        - __vsan_storage_calls['count'] > 1

    - name: Run once for all hosts of the play that declare the same storage
      ansible.builtin.include_tasks:
        file: apply.yml
        apply:
          delegate_to: localhost
          connection: local
          become: false
      when: lookup('gpuops.vsphere.first_host_with', '__vsan_storage_checked.fingerprint')
