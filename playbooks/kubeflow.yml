---
# ansible-playbook gpuops.vsphere.kubeflow -e @site.yml
- name: Check that --limit includes localhost
  ansible.builtin.import_playbook: plays/limit.yml

- name: Configure vSAN storage and Kubeflow
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    __gpuops_playbook: kubeflow
    __gpuops_fails_after_summary: true
    __gpuops_results:
      storage: "{{ vsan_storage_result | default({}) }}"
      kubeflow: "{{ kubeflow_result | default({}) }}"
    __gpuops_summary: "{{ __gpuops_results | gpuops.vsphere.role_logic('kubeflow.summary', ansible_check_mode) }}"
    __gpuops_has_storage: >-
      {{ __gpuops_checked.variables | dict2items | selectattr('value')
      | selectattr('key', 'match', 'vsan_storage_(policies|services|validation)$') is any }}
  tasks:
    - name: Start the plan file
      ansible.builtin.import_tasks: tasks/started.yml

    - name: Do the work, and record any failure
      block:
        - name: Check the variables
          gpuops.vsphere.site_check:
            roles: [vsan_storage, kubeflow]
          register: __gpuops_checked
          tags: [always]

        - name: Stop if neither Kubeflow nor storage is declared
          ansible.builtin.fail:
            msg: >-
              Nothing is declared for this playbook. Pass a site file that sets kubeflow_clusters, for example with
              -e @kubeflow.yml.
          when: not (__gpuops_has_storage or __gpuops_checked.variables.kubeflow_clusters | default(false))
          tags: [always]

        - name: Check everything before the first change
          ansible.builtin.import_tasks: tasks/kubeflow_preflight.yml
          check_mode: true
          diff: false
          vars:
            __gpuops_preflight: true
          when: not ansible_check_mode

        - name: Prepare vSAN
          ansible.builtin.include_role:
            name: gpuops.vsphere.vsan_storage
            tasks_from: apply
            apply:
              tags: [storage]
          when: __gpuops_has_storage
          tags: [storage]

        # Ansible validates an imported role's variables whatever the tags, and would ask for Kubeflow's password.
        - name: Install, update or remove Kubeflow
          ansible.builtin.include_role:
            name: gpuops.vsphere.kubeflow
          tags: [kubeflow]

        - name: Show and publish the summary
          ansible.builtin.import_tasks: tasks/summary.yml

        - name: Fail if the real run would fail
          ansible.builtin.fail:
            msg: "{{ __gpuops_summary.obstacles | join(' ') }}"
          when: __gpuops_summary.obstacles | length > 0
          tags: [always]
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/failed.yml

    - name: Finish the plan file
      ansible.builtin.import_tasks: tasks/finished.yml
