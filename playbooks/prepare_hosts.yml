---
# ansible-playbook gpuops.vsphere.prepare_hosts -e @site.yml
- name: Check the limit
  ansible.builtin.import_playbook: plays/limit.yml

- name: Prepare the ESXi hosts for vGPU and passthrough
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - vars/summary.yml
  vars:
    __gpuops_playbook: prepare_hosts
  tasks:
    - name: Start
      ansible.builtin.import_tasks: tasks/started.yml

    - name: Do the work, and sum it up
      block:
        - name: Prepare the hosts
          ansible.builtin.import_role:
            name: gpuops.vsphere.esxi_gpu

        - name: Sum up
          ansible.builtin.import_tasks: tasks/summary.yml
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/failed.yml

    - name: Finish
      ansible.builtin.import_tasks: tasks/finished.yml
