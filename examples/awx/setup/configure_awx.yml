---
# Run this from your own machine, and again after a change. It handles no secret: fill in the two credentials in AWX.
#
#   export CONTROLLER_HOST=awx.example.com CONTROLLER_OAUTH_TOKEN=...
#   ansible-playbook setup/configure_awx.yml -e awx_project_url=https://git.example.com/gpu.git \
#       -e awx_image=registry.example.com/gpuops-ee:1
- name: Set up AWX for the GPU jobs
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - settings.yml
    - jobs.yml
  tasks:
    - name: Check the settings
      ansible.builtin.assert:
        that: awx_project_url | default('') is truthy and awx_image | default('') is truthy
        fail_msg: Set awx_project_url to this project's git repository, and awx_image to its execution environment.
        quiet: true

    - name: Declare the execution environment
      awx.awx.execution_environment:
        name: GPU jobs
        organization: "{{ awx_organization }}"
        image: "{{ awx_image }}"

    - name: Declare the credential type for the NGC key and the licence token
      awx.awx.credential_type:
        name: GPU secrets
        kind: cloud
        inputs:
          fields:
            - {id: ngc_api_key, label: NGC API key, type: string, secret: true}
            - {id: license_token, label: Licence token, type: string, secret: true, multiline: true}
            - {id: kubeflow_password, label: Kubeflow password, type: string, secret: true}
        injectors:
          extra_vars:
            vault_registry_password: !unsafe "{{ ngc_api_key }}"
            vault_license_token: !unsafe "{{ license_token }}"
            vault_kubeflow_password: !unsafe "{{ kubeflow_password }}"

    - name: Declare the credentials, without changing their values
      awx.awx.credential:
        name: "{{ item.name }}"
        credential_type: "{{ item.type }}"
        organization: "{{ awx_organization }}"
      loop:
        - {name: "{{ awx_vcenter_credential }}", type: VMware vCenter}
        - {name: GPU secrets, type: GPU secrets}

    - name: Declare the project, and wait until AWX has read it
      awx.awx.project:
        name: GPU project
        organization: "{{ awx_organization }}"
        scm_type: git
        scm_url: "{{ awx_project_url }}"
        scm_branch: "{{ awx_project_branch }}"
        credential: "{{ awx_project_credential | default(omit, true) }}"
        # Otherwise the workflow could apply a later commit than the one that was approved.
        scm_update_on_launch: false
        default_environment: GPU jobs

    - name: Declare the inventory
      awx.awx.inventory:
        name: GPU hosts
        organization: "{{ awx_organization }}"

    - name: Add vCenter as the source of the inventory
      awx.awx.inventory_source:
        name: GPU hosts from vCenter
        inventory: GPU hosts
        organization: "{{ awx_organization }}"
        source: scm
        source_project: GPU project
        source_path: inventory/vcenter.gpu_hosts.yml
        credential: "{{ awx_vcenter_credential }}"
        execution_environment: GPU jobs
        overwrite: true
        overwrite_vars: true

    - name: Declare the job templates and their surveys
      awx.awx.job_template:
        name: "{{ item.name }}"
        organization: "{{ awx_organization }}"
        project: GPU project
        playbook: "{{ item.playbook }}"
        inventory: GPU hosts
        execution_environment: GPU jobs
        credentials: ["{{ awx_vcenter_credential }}", GPU secrets]
        extra_vars: "{{ awx_job_variables }}"
        job_type: run
        ask_job_type_on_launch: true
        ask_tags_on_launch: true
        diff_mode: true
        survey_enabled: true
        survey_spec: {name: "", description: "", spec: "{{ item.questions }}"}
      loop: "{{ awx_jobs }}"
      loop_control:
        label: "{{ item.name }}"

    # Every quarter of an hour, so that GPU capacity is freed and reused as desktop users log on and off.
    - name: Schedule the day and night shifts
      awx.awx.schedule:
        name: GPU {{ item.key }} shift
        organization: "{{ awx_organization }}"
        unified_job_template: GPU shift
        rrule: >-
          DTSTART;TZID={{ awx_time_zone }}:20260101T000000
          RRULE:FREQ=DAILY;INTERVAL=1;BYHOUR={{ item.value | join(',') }};BYMINUTE=0,15,30,45
        extra_data:
          survey_shift: "{{ item.key }}"
        enabled: "{{ awx_schedules_enabled }}"
      loop: "{{ awx_shift_hours | dict2items }}"

    - name: Declare the workflow
      awx.awx.workflow_job_template:
        name: &workflow GPU site with approval
        organization: "{{ awx_organization }}"
        survey_enabled: true
        survey_spec: {name: "", description: "", spec: "{{ awx_host_questions }}"}

    # From the last step to the first, since a step can only lead to one that exists.
    - name: Add the workflow step that applies the site file
      awx.awx.workflow_job_template_node:
        workflow_job_template: *workflow
        organization: "{{ awx_organization }}"
        identifier: apply
        unified_job_template: GPU site
        lookup_organization: "{{ awx_organization }}"
        job_type: run

    - name: Add the workflow step that asks for approval
      awx.awx.workflow_job_template_node:
        workflow_job_template: *workflow
        organization: "{{ awx_organization }}"
        identifier: approve
        approval_node:
          name: Apply the GPU site file?
          description: The summary of the step "check" lists every change and reboot.
          timeout: "{{ awx_approval_timeout }}"

    # In the task above, the module would try to link the approval's template instead of its step.
    - name: Link the approval to the step that applies the site file
      awx.awx.workflow_job_template_node:
        workflow_job_template: *workflow
        organization: "{{ awx_organization }}"
        identifier: approve
        success_nodes: [apply]

    - name: Add the first workflow step, which runs a check
      awx.awx.workflow_job_template_node:
        workflow_job_template: *workflow
        organization: "{{ awx_organization }}"
        identifier: check
        unified_job_template: GPU site
        lookup_organization: "{{ awx_organization }}"
        job_type: check
        success_nodes: [approve]
