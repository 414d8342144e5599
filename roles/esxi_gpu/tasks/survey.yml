---
- name: Find the hosts, and what an interrupted run may have left
  gpuops.vsphere.host_rollout_info:
  vars:
    __gpuops_options: "{{ __esxi_gpu_job.survey }}"
  loop: "{{ __esxi_gpu_jobs }}"
  loop_control:
    loop_var: __esxi_gpu_job
    label: "{{ __esxi_gpu_job.label }}"
  register: __esxi_gpu_surveys

- name: Check that the hosts with overrides exist
  gpuops.vsphere.gpu_info:
  vars:
    __gpuops_options: "{{ __esxi_gpu_call }}"
  loop: "{{ __esxi_gpu_jobs | gpuops.vsphere.role_logic('esxi_gpu.override_calls') }}"
  loop_control:
    loop_var: __esxi_gpu_call
    label: "{{ __esxi_gpu_call.esxi_hostname | join(', ') }}"
