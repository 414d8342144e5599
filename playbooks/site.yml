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
  check_mode: true
  tasks:
    - name: Check the stages
      ansible.builtin.import_tasks: tasks/preflight.yml
      diff: "{{ ansible_diff_mode and ansible_check_mode }}"

- name: Bring the site to what the file declares
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - vars/stages.yml
    - vars/summary.yml
  tasks:
    - name: Run the stages
      ansible.builtin.import_tasks: tasks/stages.yml
      when: not ansible_check_mode

    - name: Sum up
      ansible.builtin.import_tasks: tasks/summary.yml
