---
# meta/argument_specs.yml describes each variable.
gpu_report_datacenter: "{{ gpuops_vsphere_datacenter | default(none) }}"
gpu_report_cluster: "{{ gpuops_vsphere_cluster | default(none) }}"
gpu_report_per_host: true
