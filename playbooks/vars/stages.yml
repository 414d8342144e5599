---
__gpuops_declared:
  hosts: >-
    {{ [esxi_gpu_graphics | default(none), esxi_gpu_passthrough | default(none), esxi_gpu_driver | default(none),
    esxi_gpu_vgpu_migration | default(none), esxi_gpu_overrides | default(none)] | select | list | length > 0 }}
  classes: "{{ gpu_vm_class_classes | default(none) is truthy }}"
  namespaces: >-
    {{ gpu_namespace_namespaces | default(none) is truthy or gpu_namespace_library | default(none) is truthy }}
  clusters: "{{ tkg_gpu_cluster_clusters | default(none) is truthy }}"
__gpuops_needs_no_vcenter: >-
  {{ not (__gpuops_declared.hosts or __gpuops_declared.classes or __gpuops_declared.namespaces)
  and tkg_gpu_cluster_clusters | default(none) | gpuops.vsphere.role_logic('clusters.are_all_standalone')
  and query('ansible.builtin.varnames', '^gpu_report_') | length == 0 }}
__gpuops_results:
  hosts: "{{ esxi_gpu_result | default({}) }}"
  classes: "{{ gpu_vm_class_result | default({}) }}"
  namespaces: "{{ gpu_namespace_result | default({}) }}"
  clusters: "{{ tkg_gpu_cluster_result | default({}) }}"
  report: "{{ gpu_report_result | default({}) }}"
__gpuops_summary: "{{ __gpuops_results | gpuops.vsphere.role_logic('site.summary', ansible_check_mode) }}"
