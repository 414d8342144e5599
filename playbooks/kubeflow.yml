---
# ansible-playbook gpuops.vsphere.kubeflow -e @site.yml
- name: Declare the storage and Kubeflow
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    __gpuops_declared:
      policies: "{{ vsan_storage_policies | default(none) }}"
      services: "{{ vsan_storage_services | default(none) }}"
      validation: "{{ vsan_storage_validation | default(none) }}"
      clusters: "{{ kubeflow_clusters | default(none) }}"
    __gpuops_results:
      storage: "{{ vsan_storage_result | default({}) }}"
      kubeflow: "{{ kubeflow_result | default({}) }}"
    __gpuops_summary: "{{ __gpuops_results | gpuops.vsphere.role_logic('kubeflow.summary', ansible_check_mode) }}"
  tasks:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: [vsan_storage, kubeflow]
      tags: [always]

    - name: Prepare vSAN
      ansible.builtin.include_role:
        name: gpuops.vsphere.vsan_storage
      when: __gpuops_declared | gpuops.vsphere.role_logic('kubeflow.declares_storage')
      tags: [storage]

    - name: Declare Kubeflow
      ansible.builtin.import_role:
        name: gpuops.vsphere.kubeflow

    - name: Sum up
      ansible.builtin.import_tasks: tasks/summary.yml
