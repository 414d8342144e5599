---
# meta/argument_specs.yml describes each variable.
gpu_audit_datacenter: "{{ gpuops_vsphere_datacenter | default(none) }}"
gpu_audit_cluster: "{{ gpuops_vsphere_cluster | default(none) }}"
gpu_audit_clusters: []
gpu_audit_discover: null
gpu_audit_check_license: true
gpu_audit_skip: []
gpu_audit_fail_on: never
gpu_audit_fail_on_unexamined: false
gpu_audit_dest: "{{ gpu_report_dest | default(none) }}"
gpu_audit_formats: [html, json]
gpu_audit_name: gpu-audit
