---
# Three ways to give the connection. Each play's way takes precedence over those of the earlier plays, and an option on
# a task takes precedence over all three.
#
#   ansible-playbook -i static connections.yml -e @vault.yml --ask-vault-pass
- name: From VMWARE_HOST, VMWARE_USER and VMWARE_PASSWORD
  hosts: localhost
  gather_facts: false
  tasks:
    - name: List the hosts
      gpuops.vsphere.gpu_info: &names
        query: "[].name"
      register: from_environment

- name: From variables, which can also be in group_vars
  hosts: localhost
  gather_facts: false
  vars: &east
    gpuops_vcenter_hostname: "{{ vault_east_hostname }}"
    gpuops_vcenter_username: "{{ vault_east_username }}"
    gpuops_vcenter_password: "{{ vault_east_password }}"
  tasks:
    - name: List the hosts
      gpuops.vsphere.gpu_info: *names
      register: from_variables

- name: From module_defaults, which also apply inside roles
  hosts: localhost
  gather_facts: false
  vars: *east
  module_defaults:
    group/gpuops.vsphere.vcenter:
      hostname: "{{ vault_west_hostname }}"
      username: "{{ vault_west_username }}"
      password: "{{ vault_west_password }}"
  roles:
    - gpuops.vsphere.gpu_report
  tasks:
    - name: List the hosts
      gpuops.vsphere.gpu_info: *names
      register: from_defaults

    - name: Show the hosts that each connection found
      ansible.builtin.debug:
        msg:
          - "environment: {{ from_environment.query_result | join(', ') }}"
          - "variables: {{ from_variables.query_result | join(', ') }}"
          - "module_defaults: {{ from_defaults.query_result | join(', ') }}"
