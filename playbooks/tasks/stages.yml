---
- name: Go through the stages that have something to change or to prove
  ansible.builtin.include_role:
    name: gpuops.vsphere.{{ __gpuops_stage.role }}
    tasks_from: "{{ __gpuops_stage.tasks }}"
    apply:
      # The tags have chosen already: only a stage that was rehearsed is here.
      tags: [always]
  loop: "{{ __gpuops_rehearsed | gpuops.vsphere.role_logic('stages.second_pass', ansible_check_mode) }}"
  loop_control:
    loop_var: __gpuops_stage
    label: "{{ __gpuops_stage.name }}"
  tags: [always]
