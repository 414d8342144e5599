---
- name: Declare Kubeflow
  tags: [kubeflow]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: kubeflow
      register: __kubeflow_checked

    - name: Apply Kubeflow, on one host for all that declare the same
      ansible.builtin.include_tasks:
        file: apply.yml
        apply:
          delegate_to: localhost
          connection: local
          become: false
      when: lookup('gpuops.vsphere.first_host_with', '__kubeflow_checked.fingerprint')
