---
# Ansible would skip a play on localhost that the limit leaves out, and call the run a success.
- name: Check the limit
  hosts: "{{ ansible_limit | default('localhost') }}"
  connection: local
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Refuse a limit that leaves out localhost
      ansible.builtin.fail:
        msg: >-
          This playbook runs on localhost, so --limit cannot narrow it. Leave the limit out, and name the scope in
          variables, such as gpuops_vsphere_cluster or esxi_gpu_hosts.
      when: "'localhost' not in ansible_play_hosts_all"
      tags: [always]
