---
__gpu_report_options:
  datacenter: "{{ gpu_report_datacenter }}"
  cluster: "{{ gpu_report_cluster }}"
  dest: "{{ gpu_report_dest }}"
  formats: "{{ gpu_report_formats }}"
  name: "{{ gpu_report_name }}"
  per_host: "{{ gpu_report_per_host }}"
  vgpu_profiles: "{{ gpu_report_vgpu_profiles }}"
  driver_packages: "{{ gpu_report_driver_packages }}"
  group_by: "{{ gpu_report_group_by }}"
  attribute: "{{ gpu_report_attribute }}"
  load_hours: "{{ gpu_report_load_hours }}"
  idle_percent: "{{ gpu_report_idle_percent }}"
