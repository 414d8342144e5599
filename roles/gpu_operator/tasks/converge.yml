---
- name: Start a new result
  ansible.builtin.set_fact:
    gpu_operator_result: {changes: [], unmet: [], nodes: [], clusters: []}

# Over positions, because Ansible prints loop items and these hold secrets.
- name: Take the clusters one by one
  ansible.builtin.include_tasks: listed_cluster.yml
  vars:
    __gpu_operator_stack: "{{ __gpu_operator_stacks[__gpu_operator_index] }}"
  loop: "{{ __gpu_operator_stacks | gpuops.vsphere.role_logic('common.positions') }}"
  loop_control:
    loop_var: __gpu_operator_index
    label: "{{ __gpu_operator_stack.name }}"
