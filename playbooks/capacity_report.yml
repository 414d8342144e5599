---
# ansible-playbook gpuops.vsphere.capacity_report -e @site.yml
- name: Check the limit
  ansible.builtin.import_playbook: plays/limit.yml

- name: Report the GPU capacity
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - vars/summary.yml
  vars:
    __gpuops_playbook: capacity_report
  tasks:
    - name: Start
      ansible.builtin.import_tasks: tasks/started.yml

    - name: Do the work, and sum it up
      block:
        - name: Report
          ansible.builtin.import_role:
            name: gpuops.vsphere.gpu_report

        - name: Sum up
          ansible.builtin.import_tasks: tasks/summary.yml
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/failed.yml

    - name: Finish
      ansible.builtin.import_tasks: tasks/finished.yml
