---
# ansible-playbook gpuops.vsphere.prepare_hosts -e @site.yml
- name: Check that --limit includes localhost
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
    - name: Start the plan file
      ansible.builtin.import_tasks: tasks/started.yml

    - name: Do the work, and record any failure
      block:
        - name: Prepare the hosts
          ansible.builtin.import_role:
            name: gpuops.vsphere.esxi_gpu

        - name: Show and publish the summary
          ansible.builtin.import_tasks: tasks/summary.yml
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/failed.yml

    - name: Finish the plan file
      ansible.builtin.import_tasks: tasks/finished.yml
