---
# ansible-playbook gpuops.vsphere.audit [-e @site.yml] [-e gpu_audit_fail_on=error]
- name: Check the limit
  ansible.builtin.import_playbook: plays/limit.yml

- name: Audit the GPU stack
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    __gpuops_fails_after_summary: true
    __gpuops_summary: "{{ gpu_audit_result | default({}) | gpuops.vsphere.role_logic('gpu_audit.summary') }}"
  tasks:
    - name: Audit
      ansible.builtin.import_role:
        name: gpuops.vsphere.gpu_audit

    - name: Sum up
      ansible.builtin.import_tasks: tasks/summary.yml
      tags: [always]

    - name: Fail on what was found
      ansible.builtin.fail:
        msg: "{{ gpu_audit_result.failure }}"
      when: gpu_audit_result.failure | default(none) is truthy
      tags: [audit]
