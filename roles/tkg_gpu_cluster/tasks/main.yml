---
- name: Bring up the clusters
  tags: [clusters]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: tkg_gpu_cluster
      register: __tkg_gpu_cluster_checked

    - name: Run once for all play hosts that declare the same clusters
      when: lookup('gpuops.vsphere.first_host_with', '__tkg_gpu_cluster_checked.fingerprint')
      delegate_to: localhost
      connection: local
      become: false
      block:
        - name: Check every cluster and its operators before changing any
          ansible.builtin.include_tasks:
            file: preflight.yml
            apply:
              check_mode: true
              diff: false
              vars:
                __gpuops_preflight: true
          when: not __tkg_gpu_cluster_check_mode

        - name: Create or change each cluster, install NVIDIA's operators and validate the GPU nodes
          ansible.builtin.include_tasks: apply.yml
