---
# Ansible prints the loop variable of a module that fails, so this role's have no private names.
- name: Find the hosts, and what an interrupted run may have left
  gpuops.vsphere.host_rollout_info:
  vars:
    __gpuops_options: "{{ esxi_gpu_call }}"
  register: __esxi_gpu_surveys
  loop: "{{ __esxi_gpu_jobs | gpuops.vsphere.role_logic('esxi_gpu.survey_calls') }}"
  loop_control:
    loop_var: esxi_gpu_call
    label: "{{ esxi_gpu_call | gpuops.vsphere.role_logic('esxi_gpu.label') }}"

- name: Check that the hosts with overrides exist
  gpuops.vsphere.gpu_info:
  vars:
    __gpuops_options: "{{ esxi_gpu_call }}"
  loop: "{{ __esxi_gpu_jobs | gpuops.vsphere.role_logic('esxi_gpu.override_calls') }}"
  loop_control:
    loop_var: esxi_gpu_call
    label: "{{ esxi_gpu_call.esxi_hostname | join(', ') }}"
