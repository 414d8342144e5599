---
# Over positions, because Ansible prints loop items and these hold passwords.
- name: Bring Kubeflow to the declared state on each cluster
  gpuops.vsphere.kubeflow:
  vars:
    __gpuops_options: "{{ __kubeflow_calls[kubeflow_index].options }}"
  loop: "{{ range(__kubeflow_calls | length) | list }}"
  loop_control:
    loop_var: kubeflow_index
    label: "{{ __kubeflow_calls[kubeflow_index].name }}"
  register: __kubeflow_declared
  # A plan goes on to list the other clusters, and fails after that.
  ignore_errors: "{{ __kubeflow_checked.check_mode | default(false) }}"

- name: Note the result, with the obstacles that no earlier role would remove
  ansible.builtin.set_fact:
    kubeflow_result: >-
      {{ __kubeflow_declared | gpuops.vsphere.role_logic('kubeflow.result', __kubeflow_calls, __kubeflow_earlier) }}

- name: Fail, as a real run would
  ansible.builtin.fail:
    msg: "{{ kubeflow_result.obstacles | join(' ') }}"
  when: kubeflow_result.obstacles | length > 0 and not __gpuops_fails_after_summary | default(false)
