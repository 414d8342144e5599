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
  tasks:
    - name: Delete the cluster
      ansible.builtin.import_role:
        name: gpuops.vsphere.tkg_gpu_cluster
        tasks_from: delete

    - name: Sum up
      ansible.builtin.import_tasks: tasks/summary.yml
