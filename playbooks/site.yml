---
# ansible-playbook gpuops.vsphere.site -e @site.yml
- name: Check the limit
  ansible.builtin.import_playbook: plays/limit.yml

- name: Check the whole site file, changing nothing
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
    # The plan then has the batches even without esxi_gpu_allow_reboot, and lists that with the other permissions.
    __gpuops_plans_reboots: "{{ ansible_check_mode }}"
  check_mode: true
  tasks:
    - name: Start
      ansible.builtin.import_tasks: tasks/started.yml

    - name: Check the site
      block:
        - name: Check the stages
          ansible.builtin.import_tasks: tasks/preflight.yml
          diff: "{{ ansible_diff_mode and ansible_check_mode }}"
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/failed.yml

- name: Bring the site to what the file declares
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - vars/stages.yml
    - vars/summary.yml
  tasks:
    - name: Do the work, and sum it up
      block:
        - name: Run the stages
          ansible.builtin.import_tasks: tasks/stages.yml
          when: not ansible_check_mode

        - name: Sum up
          ansible.builtin.import_tasks: tasks/summary.yml
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/failed.yml

    - name: Finish
      ansible.builtin.import_tasks: tasks/finished.yml
