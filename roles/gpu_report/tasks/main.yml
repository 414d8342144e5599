---
- name: Report the capacity
  tags: [report]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: gpu_report
      register: __gpu_report_checked

    - name: Check the report's options before changing a profile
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
        - lookup('gpuops.vsphere.first_host_with', '__gpu_report_checked.fingerprint')
        - not __gpu_report_checked.check_mode
        - gpu_report_profiles is truthy

    - name: Declare the profiles and write the report, once for all hosts with the same variables
      ansible.builtin.include_tasks:
        file: apply.yml
        apply:
          delegate_to: localhost
          connection: local
          become: false
      when: lookup('gpuops.vsphere.first_host_with', '__gpu_report_checked.fingerprint')
