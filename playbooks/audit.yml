---
# ansible-playbook gpuops.vsphere.audit [-e @site.yml] [-e gpu_audit_fail_on=error]
- name: Check that --limit includes localhost
  ansible.builtin.import_playbook: plays/limit.yml

- name: Audit the GPU stack
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    __gpuops_fails_after_summary: true
    __gpuops_audit: "{{ gpu_audit_result | default({}) }}"
    # A workflow passes the summary on as variables, so it takes at most 100 rows of each list.
    __gpuops_summary: >-
      {{ {
        'lines': __gpuops_audit.verdict + ['Report: '] | product(__gpuops_audit.files) | map('join') | list,
        'changed': __gpuops_audit.changes | length > 0,
        'changes': __gpuops_audit.changes,
        'audit': {
          'counts': __gpuops_audit.counts,
          'first_broken_link': __gpuops_audit.first_broken_link,
          'failure': __gpuops_audit.failure,
          'files': __gpuops_audit.files,
          'findings': __gpuops_audit.findings[:100],
          'not_examined': __gpuops_audit.not_examined[:100],
        },
      } if __gpuops_audit else {'lines': ['The audit did not run.'], 'changed': false, 'changes': [], 'audit': none} }}
  tasks:
    - name: Run the audit
      ansible.builtin.import_role:
        name: gpuops.vsphere.gpu_audit

    - name: Show and publish the summary
      ansible.builtin.import_tasks: tasks/summary.yml
      tags: [always]

    - name: Fail if the audit did not pass
      ansible.builtin.fail:
        msg: "{{ gpu_audit_result.failure }}"
      when: gpu_audit_result.failure | default(none) is truthy
      tags: [audit]
