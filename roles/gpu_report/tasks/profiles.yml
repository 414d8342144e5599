---
- name: Declare the DirectPath Profiles, if this vCenter supports them
  gpuops.vsphere.dpp:
  vars:
    __gpuops_options:
      - datacenter: "{{ gpu_report_datacenter }}"
        cluster: "{{ gpu_report_cluster }}"
        items: "{{ gpu_report_profiles }}"
  when: gpu_report_profiles is truthy
  register: __gpu_report_declared
  failed_when:
    - __gpu_report_declared is failed
    - __gpu_report_declared.error_code | default(none) != 'unsupported'
