---
# meta/argument_specs.yml describes each variable.
gpu_report_datacenter: "{{ gpuops_vsphere_datacenter | default(none) }}"
gpu_report_cluster: "{{ gpuops_vsphere_cluster | default(none) }}"
gpu_report_profiles: []
gpu_report_dest: null
gpu_report_formats: [html, json]
gpu_report_name: gpu-capacity
gpu_report_per_host: true
gpu_report_vgpu_profiles: null
gpu_report_driver_packages: false
gpu_report_group_by: auto
gpu_report_attribute: null
gpu_report_load_hours: 24
gpu_report_idle_percent: 2
