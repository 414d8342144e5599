---
- name: Switch the Managed Object Browser
  tags: [mob]
  block:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: vcenter_mob

    - name: Record the appliance of each host in the play
      ansible.builtin.set_fact:
        __vcenter_mob_host: "{{ vcenter_mob_host | trim }}"

    - name: Configure each appliance once
      ansible.builtin.include_tasks: configure.yml
      when: lookup('gpuops.vsphere.first_host_with', '__vcenter_mob_host')
  always:
    - name: Forget the appliance, in case the role runs again on other hosts
      ansible.builtin.set_fact:
        __vcenter_mob_host: null
