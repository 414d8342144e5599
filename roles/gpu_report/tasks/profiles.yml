---
- name: Declare each DirectPath Profile
  gpuops.vsphere.dpp:
    name: "{{ __gpu_report_item.name }}"
  vars:
    __gpuops_options: "{{ __gpu_report_item }}"
  loop: "{{ __gpu_report_calls.profiles }}"
  loop_control:
    loop_var: __gpu_report_item
    label: "{{ __gpu_report_item.name }}"
  register: __gpu_report_declared
  failed_when:
    - __gpu_report_declared is failed
    - __gpu_report_declared.error_code | default(none) != 'unsupported'
