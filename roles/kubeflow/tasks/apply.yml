---
# The loop is over indexes, because Ansible prints loop items and the clusters contain passwords.
- name: Install, change or remove Kubeflow on each cluster
  gpuops.vsphere.kubeflow:
  vars:
    __gpuops_options: "{{ __kubeflow_calls[kubeflow_index].options }}"
  loop: "{{ range(__kubeflow_calls | length) | list }}"
  loop_control:
    loop_var: kubeflow_index
    label: "{{ __kubeflow_calls[kubeflow_index].name }}"
  register: __kubeflow_declared
  # Check mode shows the plan of every cluster before it fails.
  ignore_errors: "{{ __kubeflow_checked.check_mode | default(false) }}"

- name: Record the result, and the problems that would stop a real run
  ansible.builtin.set_fact:
    kubeflow_result: >-
      {{ __kubeflow_declared | gpuops.vsphere.role_logic('kubeflow.result', __kubeflow_calls, __kubeflow_earlier) }}

- name: Fail if the real run would fail
  ansible.builtin.fail:
    msg: "{{ kubeflow_result.obstacles | join(' ') }}"
  when: kubeflow_result.obstacles | length > 0 and not __gpuops_fails_after_summary | default(false)
