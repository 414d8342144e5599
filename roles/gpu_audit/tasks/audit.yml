---
- name: Examine the chain from the hosts to the notebooks
  gpuops.vsphere.gpu_audit:
  vars:
    __gpuops_options: "{{ __gpu_audit_inputs | gpuops.vsphere.role_logic('gpu_audit.call', __gpu_audit_site) }}"
  register: __gpu_audit_examined

- name: Note the result
  ansible.builtin.set_fact:
    gpu_audit_result: "{{ __gpu_audit_inputs | gpuops.vsphere.role_logic('gpu_audit.result', __gpu_audit_examined) }}"

- name: Show the findings
  ansible.builtin.debug:
    msg: "{{ __gpu_audit_examined.lines | gpuops.vsphere.role_logic('tables.shown') }}"

- name: Fail on what was found
  ansible.builtin.fail:
    msg: "{{ gpu_audit_result.failure }}"
  when: gpu_audit_result.failure is truthy and not __gpuops_fails_after_summary | default(false)
