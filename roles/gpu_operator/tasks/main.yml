---
- name: Install and validate the GPU stack
  tags: [operator]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: gpu_operator
      register: __gpu_operator_checked

    - name: Run once for all hosts of the play that declare the same clusters
      when: lookup('gpuops.vsphere.first_host_with', '__gpu_operator_checked.fingerprint')
      delegate_to: localhost
      connection: local
      become: false
      block:
        - name: Start an empty result
          ansible.builtin.set_fact:
            gpu_operator_result: {changes: [], unmet: [], nodes: [], clusters: []}

        # The loop is over indexes, because Ansible prints loop items and the clusters contain secrets.
        - name: Install NVIDIA's operators and validate the GPU nodes, one cluster after the other
          ansible.builtin.include_tasks: declared_cluster.yml
          vars:
            __gpuops_stack: "{{ __gpu_operator_declared[__gpu_operator_index] }}"
            __gpuops_stack_dry_run: "{{ __gpu_operator_checked.check_mode }}"
          loop: "{{ range(__gpu_operator_declared | length) | list }}"
          loop_control:
            loop_var: __gpu_operator_index
            label: "{{ __gpuops_stack.name }}"
