---
- name: Check vCenter and the files
  hosts: localhost
  gather_facts: false
  vars_files: [vars/scratch.yml]
  tasks:
    - name: Read the lab's state
      ansible.builtin.uri:
        url: https://{{ lookup('ansible.builtin.env', 'VMWARE_HOST') }}:{{ lookup('ansible.builtin.env', 'VMWARE_PORT') }}/lab/state
        ca_path: "{{ lookup('ansible.builtin.env', 'VMWARE_CA_PATH') }}"
      register: lab

    - name: One profile got a new description and one was created, once
      ansible.builtin.assert:
        that:
          - lab.json.profiles | sort == ['L4 12C', 'L4 4Q', 'NEW --> NVIDIA L4-3B profile', 'Task worker']
          - lab.json.write_count == 2
          - lab.json.open_sessions == 0

    - name: Every format says that seven task workers fit beside the one desktop
      ansible.builtin.assert:
        that:
          - report.capacity | selectattr('profile', '==', 'Task worker') | map(attribute='remaining') | max == 7
          - lookup('ansible.builtin.file', stem ~ '.html') is search('Task worker</th><td[^>]*>0</td><td[^>]*><b>7<')
          - lookup('ansible.builtin.file', stem ~ '.csv') is search('"nvidia_l4-3q",,0,7,7,8,')
          - lookup('ansible.builtin.file', stem ~ '.prom') is search('cluster_profile_remaining.*Task worker.* 7\n')
          - lookup('ansible.builtin.file', stem ~ '.txt') is search('VDI Cluster +Task worker +0 +7 +8')
      vars:
        stem: "{{ scratch }}/gpu-capacity"
        report: "{{ lookup('ansible.builtin.file', stem ~ '.json') | from_json }}"
