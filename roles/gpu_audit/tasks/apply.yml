---
# The module is told to expect whatever the variables of the other roles declare.
- name: Check each layer from the hosts to the notebooks
  gpuops.vsphere.gpu_audit:
  vars:
    __gpuops_options: "{{ __gpu_audit_inputs | gpuops.vsphere.role_logic('gpu_audit.call', __gpu_audit_site) }}"
  register: __gpu_audit_examined

- name: Save the result in gpu_audit_result
  ansible.builtin.set_fact:
    gpu_audit_result: "{{ __gpu_audit_inputs | gpuops.vsphere.role_logic('gpu_audit.result', __gpu_audit_examined) }}"

- name: Show the findings
  ansible.builtin.debug:
    # Ansible's YAML output folds the long items of a list, and its JSON output cannot show a line break.
    msg: >-
      {{ __gpu_audit_lines | join(__gpu_audit_newline)
      if lookup('ansible.builtin.config', 'result_format', plugin_type='callback', plugin_name='default') == 'yaml'
      else __gpu_audit_lines }}
  vars:
    __gpu_audit_newline: "\n"
    __gpu_audit_lines: "{{ __gpu_audit_examined.lines }}"

- name: Fail if gpu_audit_fail_on or gpu_audit_fail_on_unexamined applies
  ansible.builtin.fail:
    msg: "{{ gpu_audit_result.failure }}"
  when: gpu_audit_result.failure is truthy and not __gpuops_fails_after_summary | default(false)
