---
# ansible-playbook gpuops.vsphere.delete_cluster -e @site.yml -e tkg_gpu_cluster_confirm_delete=NAME
- name: Check that --limit includes localhost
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
    - name: Start the plan file
      ansible.builtin.import_tasks: tasks/started.yml

    - name: Do the work, and record any failure
      block:
        - name: Delete the cluster
          ansible.builtin.import_role:
            name: gpuops.vsphere.tkg_gpu_cluster
            tasks_from: delete

        - name: Show and publish the summary
          ansible.builtin.import_tasks: tasks/summary.yml
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/failed.yml

    - name: Finish the plan file
      ansible.builtin.import_tasks: tasks/finished.yml
