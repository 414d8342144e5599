---
# Node pools are looped over by position, because Ansible prints loop items and these may hold a password.
- name: Look up the node pools
  gpuops.vsphere.tkg_cluster_info:
  vars:
    __gpuops_options: "{{ __gpu_shift_calls.node_pools[gpu_shift_index].lookup }}"
  loop: "{{ __gpu_shift_calls.node_pools | gpuops.vsphere.role_logic('common.positions') }}"
  loop_control:
    loop_var: gpu_shift_index
    label: "{{ __gpu_shift_calls.node_pools[gpu_shift_index].label }}"
  register: __gpu_shift_clusters

- name: Check every pool before changing any
  ansible.builtin.import_tasks: pools.yml
  check_mode: true
  diff: false
  vars:
    __gpuops_rehearsing: true
  when: not __gpu_shift_check_mode

- name: Change the pools
  ansible.builtin.import_tasks: pools.yml

- name: Note the result
  ansible.builtin.set_fact:
    gpu_shift_result: >-
      {{ [__gpu_shift_scaled_in, __gpu_shift_stopped, __gpu_shift_scaled_out, __gpu_shift_filled]
      | gpuops.vsphere.role_logic('shifts.result', __gpu_shift_calls.name) }}
