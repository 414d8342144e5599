---
# ansible-playbook gpuops.vsphere.kubeflow -e @site.yml
- name: Check the limit
  ansible.builtin.import_playbook: plays/limit.yml

- name: Declare the storage and Kubeflow
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    __gpuops_site_rehearses: true
    __gpuops_fails_after_summary: true
    __gpuops_results:
      storage: "{{ vsan_storage_result | default({}) }}"
      kubeflow: "{{ kubeflow_result | default({}) }}"
    __gpuops_summary: "{{ __gpuops_results | gpuops.vsphere.role_logic('kubeflow.summary', ansible_check_mode) }}"
  tasks:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: [vsan_storage, kubeflow]
      register: __gpuops_checked
      tags: [always]

    - name: Check everything before changing vSAN
      ansible.builtin.import_tasks: tasks/kubeflow_rehearsal.yml
      check_mode: true
      diff: false
      vars:
        __gpuops_rehearsing: true
      when:
        - not ansible_check_mode
        - __gpuops_checked.variables | gpuops.vsphere.role_logic('kubeflow.declares_storage')

    - name: Prepare vSAN
      ansible.builtin.include_role:
        name: gpuops.vsphere.vsan_storage
      when: __gpuops_checked.variables | gpuops.vsphere.role_logic('kubeflow.declares_storage')
      tags: [storage]

    # Ansible validates an imported role's variables whatever the tags, and would ask for Kubeflow's password.
    - name: Declare Kubeflow
      ansible.builtin.include_role:
        name: gpuops.vsphere.kubeflow
      tags: [kubeflow]

    - name: Sum up
      ansible.builtin.import_tasks: tasks/summary.yml

    - name: Fail, as a real run would
      ansible.builtin.fail:
        msg: "{{ __gpuops_summary.obstacles | join(' ') }}"
      when: __gpuops_summary.obstacles | length > 0
      tags: [always]
