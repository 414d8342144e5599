---
# ansible-playbook gpuops.vsphere.site -e @site.yml
- name: Check that --limit includes localhost
  ansible.builtin.import_playbook: plays/limit.yml

- name: Check the whole site file without changing anything
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - vars/stages.yml
    - vars/summary.yml
  vars:
    # With --check, this play is the whole run, and shows the plan.
    __gpuops_preflight: "{{ not ansible_check_mode }}"
    __gpuops_first_pass: "{{ 'apply' if ansible_check_mode else 'preflight' }}"
    # With --check, the plan shows the batches even without esxi_gpu_allow_reboot, and lists that option as missing.
    __gpuops_plans_reboots: "{{ ansible_check_mode }}"
  check_mode: true
  tasks:
    - name: Start the plan file
      ansible.builtin.import_tasks: tasks/started.yml

    - name: Run the preflight, and record any failure
      block:
        - name: Check the stages
          ansible.builtin.import_tasks: tasks/preflight.yml
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/failed.yml

- name: Apply the site file
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - vars/stages.yml
    - vars/summary.yml
  tasks:
    - name: Do the work, and record any failure
      block:
        - name: Run the stages
          ansible.builtin.import_tasks: tasks/stages.yml
          when: not ansible_check_mode

        - name: Show and publish the summary
          ansible.builtin.import_tasks: tasks/summary.yml
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/failed.yml

    - name: Finish the plan file
      ansible.builtin.import_tasks: tasks/finished.yml
