---
# ansible-playbook gpuops.vsphere.delete_cluster -e @site.yml -e tkg_gpu_cluster_confirm_delete=NAME
- name: Check the limit
  ansible.builtin.import_playbook: plays/limit.yml

- name: Delete one Kubernetes cluster
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - vars/summary.yml
  vars:
    __gpuops_playbook: delete_cluster
  tasks:
    - name: Start
      ansible.builtin.import_tasks: tasks/started.yml

    - name: Do the work, and sum it up
      block:
        - name: Delete the cluster
          ansible.builtin.import_role:
            name: gpuops.vsphere.tkg_gpu_cluster
            tasks_from: delete

        - name: Sum up
          ansible.builtin.import_tasks: tasks/summary.yml
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/failed.yml

    - name: Finish
      ansible.builtin.import_tasks: tasks/finished.yml
