---
# ansible-playbook gpuops.vsphere.site -e @site.yml
- name: Rehearse the whole site file, changing nothing
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - vars/stages.yml
  vars:
    __gpuops_stages: &stages [hosts, classes, namespaces, clusters, report]
    __gpuops_site_rehearses: true
    __gpuops_rehearsing: true
  check_mode: true
  diff: false
  tasks:
    - name: Go through the stages
      ansible.builtin.import_tasks: tasks/stages.yml
      when: not ansible_check_mode

- name: From bare GPU hosts to a validated cluster and its capacity
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - vars/stages.yml
  vars:
    __gpuops_stages: *stages
    __gpuops_site_rehearses: true
  tasks:
    - name: Go through the stages
      ansible.builtin.import_tasks: tasks/stages.yml

    - name: Sum up
      ansible.builtin.import_tasks: tasks/summary.yml
