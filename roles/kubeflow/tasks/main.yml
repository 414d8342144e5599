---
- name: Declare Kubeflow
  tags: [kubeflow]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: kubeflow
      register: __kubeflow_checked

    - name: Let one host act for all that declare the same
      ansible.builtin.include_tasks:
        file: converge.yml
        apply:
          delegate_to: localhost
          connection: local
          become: false
      when: >-
        inventory_hostname
        | gpuops.vsphere.role_logic('common.acts_for_its_peers', ansible_play_batch, hostvars, '__kubeflow_checked')
