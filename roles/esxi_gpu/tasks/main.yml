---
- name: Prepare the hosts
  tags: [hosts]
  any_errors_fatal: true
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: esxi_gpu
      register: __esxi_gpu_checked

    - name: Share this host's variables with the other hosts of the play
      ansible.builtin.set_fact:
        __esxi_gpu_published: "{{ __esxi_gpu_declaration }}"

    # One host acts for all of its vCenter, so that forks cannot break the limit of unavailable hosts.
    # The steps are in a file of their own, since every other host would have to skip each of them.
    - name: Find the hosts, check the plan, write the settings, and reboot in batches
      ansible.builtin.include_tasks:
        file: apply.yml
        apply:
          delegate_to: localhost
          connection: local
          become: false
      when: lookup('gpuops.vsphere.first_host_with', '__esxi_gpu_published.vcenter')
