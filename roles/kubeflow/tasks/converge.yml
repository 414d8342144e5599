---
# Over positions, because Ansible prints loop items and these hold passwords.
- name: Bring Kubeflow to the declared state on each cluster
  gpuops.vsphere.kubeflow:
  vars:
    __gpuops_options: "{{ __kubeflow_calls[__kubeflow_index].options }}"
  loop: "{{ __kubeflow_calls | gpuops.vsphere.role_logic('common.positions') }}"
  loop_control:
    loop_var: __kubeflow_index
    label: "{{ __kubeflow_calls[__kubeflow_index].name }}"
  register: __kubeflow_declared

- name: Note the result
  ansible.builtin.set_fact:
    kubeflow_result: "{{ __kubeflow_declared | gpuops.vsphere.role_logic('kubeflow.result', __kubeflow_calls) }}"
