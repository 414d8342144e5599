---
__gpuops_results:
  hosts: "{{ esxi_gpu_result | default({}) }}"
  classes: "{{ gpu_vm_class_result | default({}) }}"
  namespaces: "{{ gpu_namespace_result | default({}) }}"
  clusters: "{{ tkg_gpu_cluster_result | default({}) }}"
  removal: "{{ __gpuops_removal | default({}) }}"
  report: "{{ gpu_report_result | default({}) }}"
__gpuops_summary: "{{ __gpuops_results | gpuops.vsphere.role_logic('site.summary', ansible_check_mode) }}"
