---
# Every job begins here: the site file is read, and the survey's answers override its values.
# A wrapper gives `answers`, which names the variable that each question sets.
- name: Read the site file and the survey
  # Under a limit, Ansible would skip every play on localhost and call the job a success.
  hosts: "{{ ansible_limit | default('localhost') }}"
  connection: local
  gather_facts: false
  tags: [always]
  vars:
    answered: "{{ query('ansible.builtin.varnames', '^survey_') }}"
    answers_that_are_lists: [survey_hosts, survey_vgpu_profiles, survey_skip]
  tasks:
    - name: Stop if the job has a limit
      ansible.builtin.fail:
        msg: These jobs run on localhost, so a limit cannot narrow them. Name the hosts in the survey instead.
      when: ansible_limit is defined

    # A misspelt survey_hosts would otherwise mean the whole cluster.
    - name: Stop if the job would ignore a survey answer
      ansible.builtin.fail:
        msg: This job does not use {{ answered | difference(answers) | join(', ') }}. It takes {{ answers | join(', ') }}.
      when: answered | difference(answers) | length > 0

    - name: Read the site file
      ansible.builtin.include_vars:
        file: "{{ playbook_dir }}/../{{ site_file | default('vars/site.yml') }}"

    # AWX's vCenter credential sets VMWARE_VALIDATE_CERTS=False.
    - name: Verify certificates unless the site says otherwise
      ansible.builtin.set_fact:
        gpuops_vcenter_validate_certs: true
      when: gpuops_vcenter_validate_certs | default(none) in [none, '']

    - name: Apply the survey answers that are not empty
      ansible.builtin.set_fact:  # noqa: var-naming[no-jinja]
        "{{ answers[item] }}": "{{ value }}"
      vars: &answer
        # Also for a number, and for the list that a multi-select question gives.
        text: "{{ [lookup('ansible.builtin.vars', item)] | flatten | join(',') | trim }}"
        value: "{{ text | regex_findall('[^,;\\s]+') if item in answers_that_are_lists else text }}"
      loop: "{{ answered }}"
      when: text | length > 0

    - name: Stop if an extra variable overrides a survey answer
      ansible.builtin.fail:
        msg: The extra variable {{ answers[item] }} overrides the answer {{ item }}. Move it into the site file.
      vars: *answer
      loop: "{{ answered }}"
      when: text | length > 0 and lookup('ansible.builtin.vars', answers[item]) != value
