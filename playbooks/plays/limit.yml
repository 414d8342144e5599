---
# If --limit excludes localhost, Ansible skips the plays and reports success.
- name: Check that --limit includes localhost
  hosts: "{{ ansible_limit | default('localhost') }}"
  connection: local
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Stop if --limit excludes localhost
      ansible.builtin.fail:
        msg: >-
          This playbook runs on localhost, so --limit cannot narrow it to ESXi hosts. Remove --limit, and select the
          hosts with a variable such as gpuops_vsphere_cluster or esxi_gpu_hosts.
      when: "'localhost' not in ansible_play_hosts_all"
      tags: [always]
