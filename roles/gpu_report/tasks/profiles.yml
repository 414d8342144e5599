---
- name: Declare each DirectPath Profile
  gpuops.vsphere.dpp:
    name: "{{ gpu_report_item.name }}"
  vars:
    __gpuops_options: "{{ gpu_report_item }}"
  loop: "{{ __gpu_report_calls.profiles }}"
  loop_control:
    loop_var: gpu_report_item
    label: "{{ gpu_report_item.name }}"
  register: __gpu_report_declared
  failed_when:
    - __gpu_report_declared is failed
    - __gpu_report_declared.error_code | default(none) != 'unsupported'
