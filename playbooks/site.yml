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
  vars:
    __gpuops_stages: [hosts, classes, namespaces, clusters, report]
    __gpuops_site_rehearses: true
    __gpuops_in_site: true
    __gpuops_preflight: "{{ not ansible_check_mode }}"
    __gpuops_rehearsing: "{{ not ansible_check_mode }}"
  check_mode: true
  tasks:
    - name: Go through the stages
      ansible.builtin.import_tasks: tasks/rehearsal.yml
      diff: "{{ ansible_diff_mode and ansible_check_mode }}"

- name: From bare GPU hosts to a validated cluster and its capacity
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - vars/stages.yml
  vars:
    __gpuops_site_rehearses: true
    __gpuops_in_site: true
  tasks:
    - name: Go through the stages
      ansible.builtin.import_tasks: tasks/stages.yml

    - name: Sum up
      ansible.builtin.import_tasks: tasks/summary.yml
