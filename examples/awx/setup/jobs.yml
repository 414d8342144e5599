---
# The job templates and their surveys. An empty answer keeps the value from the site file.
awx_host_questions:
  - &hosts
    variable: survey_hosts
    question_name: Only these hosts
    question_description: Names as in vCenter, with commas or one on each line.
    type: textarea
    required: false
  - &allow_reboot
    variable: survey_allow_reboot
    question_name: Reboot the hosts that need it?
    type: multiplechoice
    choices: ["false", "true"]
    required: false
  - &max_unavailable
    variable: survey_max_unavailable
    question_name: Maximum number of unavailable hosts in a cluster
    type: text
    required: false
  - &pinned_vms
    variable: survey_pinned_vms
    question_name: What to do with VMs that cannot be migrated
    question_description: With fail, such a VM stops the job. With shutdown, the VM is shut down and started again.
    type: multiplechoice
    choices: [fail, shutdown]
    required: false
  - &take_over
    variable: survey_take_over
    question_name: Finish the work of a job that died?
    question_description: Choose true only if that job is no longer running.
    type: multiplechoice
    choices: ["false", "true"]
    required: false

awx_cluster_question: &cluster
  variable: survey_cluster
  question_name: The vSphere cluster
  type: text
  required: false

awx_jobs:
  - name: GPU site
    playbook: site.yml
    questions: [*hosts, *allow_reboot, *max_unavailable, *pinned_vms, *take_over]

  - name: GPU prepare hosts
    playbook: prepare_hosts.yml
    questions: [*cluster, *hosts, *allow_reboot, *max_unavailable, *pinned_vms, *take_over]

  - name: GPU create cluster
    playbook: create_cluster.yml
    questions:
      - variable: survey_check_slots
        question_name: What to do if the hosts lack GPUs for the new nodes
        type: multiplechoice
        choices: [fail, warn, skip]
        required: false

  - name: GPU delete cluster
    playbook: delete_cluster.yml
    questions:
      - variable: survey_confirm_delete
        question_name: The Kubernetes cluster to delete
        question_description: Its name in the site file, or namespace/name.
        type: text
        min: 1
        required: true

  - name: GPU capacity report
    playbook: capacity_report.yml
    questions:
      - *cluster
      - variable: survey_vgpu_profiles
        question_name: Only these vGPU profiles
        type: text
        required: false
      - variable: survey_per_host
        question_name: Show the figures of each host too?
        type: multiplechoice
        choices: ["false", "true"]
        required: false

  - name: GPU shift
    playbook: shift.yml
    questions:
      - variable: survey_shift
        question_name: The shift to begin
        type: multiplechoice
        choices: "{{ awx_shift_hours | list }}"
        required: true

  - name: GPU Kubeflow
    playbook: kubeflow.yml
    questions: [*cluster]

  - name: GPU audit
    playbook: audit.yml
    questions:
      - *cluster
      - variable: survey_fail_on
        question_name: The lowest severity that fails the job
        type: multiplechoice
        choices: [never, error, warning, info]
        required: false
      - variable: survey_skip
        question_name: Rules to skip
        type: text
        required: false
