---
- name: Apply the shift
  tags: [shift]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: gpu_shift
      register: __gpu_shift_checked

    - name: Apply the shift once for all hosts with the same variables
      when: lookup('gpuops.vsphere.first_host_with', '__gpu_shift_checked.fingerprint')
      delegate_to: localhost
      connection: local
      become: false
      block:
        # Loops over node pools go by position, because Ansible prints items and these may hold a password.
        - name: Look up the node pools
          gpuops.vsphere.tkg_cluster_info:
          vars:
            __gpuops_options: "{{ __gpu_shift_chosen.node_pools[gpu_shift_index].lookup }}"
          loop: "{{ range(__gpu_shift_chosen.node_pools | length) | list }}"
          loop_control:
            loop_var: gpu_shift_index
            label: "{{ __gpu_shift_chosen.node_pools[gpu_shift_index].label }}"
          register: __gpu_shift_clusters

        - name: Check every pool before changing any
          ansible.builtin.include_tasks:
            file: preflight.yml
            apply:
              check_mode: true
              diff: false
              vars:
                __gpuops_preflight: true
          when: not __gpu_shift_checked.check_mode

        - name: Free GPUs by scaling node pools in and stopping VMs
          ansible.builtin.include_tasks: free_gpus.yml

        - name: Fill GPUs by scaling node pools out and starting VMs
          ansible.builtin.include_tasks: fill_gpus.yml

        - name: Record the result
          ansible.builtin.set_fact:
            gpu_shift_result:
              name: "{{ __gpu_shift_chosen.name }}"
              changes: "{{ __gpu_shift_steps | map(attribute='changes', default=[]) | flatten }}"
              unmet: "{{ __gpu_shift_steps | map(attribute='unmet', default=[]) | flatten }}"
              vms_started: "{{ __gpu_shift_steps | map(attribute='vms_started', default=[]) | flatten }}"
              vms_stopped: "{{ __gpu_shift_steps | map(attribute='vms_stopped', default=[]) | flatten }}"
              vms_running: "{{ __gpu_shift_filled.results | map(attribute='vms_running') | flatten }}"
              capacity: "{{ __gpu_shift_filled.results | map(attribute='capacity') | flatten }}"
          vars:
            __gpu_shift_steps: >-
              {{ __gpu_shift_scaled_in.results + __gpu_shift_stopped.results
              + __gpu_shift_scaled_out.results + __gpu_shift_filled.results }}
