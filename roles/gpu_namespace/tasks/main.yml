---
- name: Declare the namespaces
  tags: [namespaces]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: gpu_namespace
      register: __gpu_namespace_checked

    - name: Check every namespace before changing the library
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
        - lookup('gpuops.vsphere.first_host_with', '__gpu_namespace_checked.fingerprint')
        - not __gpu_namespace_checked.check_mode
        - __gpu_namespace_has_library

    - name: Apply the library and the namespaces, once for all play hosts that have the same variables
      ansible.builtin.include_tasks:
        file: apply.yml
        apply:
          delegate_to: localhost
          connection: local
          become: false
      when: lookup('gpuops.vsphere.first_host_with', '__gpu_namespace_checked.fingerprint')
