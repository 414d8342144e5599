---
requires_ansible: ">=2.16.0"

action_groups:
  vcenter:
    - dpp
    - dpp_capacity
    - dpp_info
    - gpu_audit
    - gpu_capacity_report
    - gpu_driver
    - gpu_export
    - gpu_graphics
    - gpu_info
    - gpu_passthrough
    - gpu_usage_info
    - gpu_vm_pool
    - host_evacuation_info
    - host_maintenance
    - host_reboot
    - host_rollout_info
    - supervisor_info
    - supervisor_kubeconfig
    - supervisor_library
    - supervisor_namespace
    - supervisor_namespace_info
    - vcenter_info
    - vgpu_consolidate
    - vgpu_migration
    - vm_class_info
    - vm_class_pci
    - vm_gpu
    - vsan_policy
    - vsan_services
  kubernetes:
    - gpu_node_info
    - gpu_operator
    - gpu_validate
    - kubeflow
    - network_operator
    - tkg_cluster
    - tkg_cluster_info
    - volume_validate

plugin_routing:
  modules:
    dpp:
      action_plugin: gpuops.vsphere.vcenter_info
    dpp_capacity:
      action_plugin: gpuops.vsphere.vcenter_info
    dpp_info:
      action_plugin: gpuops.vsphere.vcenter_info
    gpu_audit:
      action_plugin: gpuops.vsphere.vcenter_info
    gpu_capacity_report:
      action_plugin: gpuops.vsphere.vcenter_info
    gpu_driver:
      action_plugin: gpuops.vsphere.vcenter_info
    gpu_export:
      action_plugin: gpuops.vsphere.vcenter_info
    gpu_graphics:
      action_plugin: gpuops.vsphere.vcenter_info
    gpu_info:
      action_plugin: gpuops.vsphere.vcenter_info
    gpu_node_info:
      action_plugin: gpuops.vsphere.vcenter_info
    gpu_operator:
      action_plugin: gpuops.vsphere.vcenter_info
    gpu_passthrough:
      action_plugin: gpuops.vsphere.vcenter_info
    gpu_usage_info:
      action_plugin: gpuops.vsphere.vcenter_info
    gpu_validate:
      action_plugin: gpuops.vsphere.vcenter_info
    gpu_vm_pool:
      action_plugin: gpuops.vsphere.vcenter_info
    host_evacuation_info:
      action_plugin: gpuops.vsphere.vcenter_info
    host_maintenance:
      action_plugin: gpuops.vsphere.vcenter_info
    host_reboot:
      action_plugin: gpuops.vsphere.vcenter_info
    host_rollout_info:
      action_plugin: gpuops.vsphere.vcenter_info
    kubeflow:
      action_plugin: gpuops.vsphere.vcenter_info
    network_operator:
      action_plugin: gpuops.vsphere.vcenter_info
    supervisor_info:
      action_plugin: gpuops.vsphere.vcenter_info
    supervisor_kubeconfig:
      action_plugin: gpuops.vsphere.vcenter_info
    supervisor_library:
      action_plugin: gpuops.vsphere.vcenter_info
    supervisor_namespace:
      action_plugin: gpuops.vsphere.vcenter_info
    supervisor_namespace_info:
      action_plugin: gpuops.vsphere.vcenter_info
    tkg_cluster:
      action_plugin: gpuops.vsphere.vcenter_info
    tkg_cluster_info:
      action_plugin: gpuops.vsphere.vcenter_info
    tkg_standalone_cluster:
      action_plugin: gpuops.vsphere.vcenter_info
    vgpu_consolidate:
      action_plugin: gpuops.vsphere.vcenter_info
    vgpu_migration:
      action_plugin: gpuops.vsphere.vcenter_info
    vm_class_info:
      action_plugin: gpuops.vsphere.vcenter_info
    vm_class_pci:
      action_plugin: gpuops.vsphere.vcenter_info
    vm_gpu:
      action_plugin: gpuops.vsphere.vcenter_info
    volume_validate:
      action_plugin: gpuops.vsphere.vcenter_info
    vsan_policy:
      action_plugin: gpuops.vsphere.vcenter_info
    vsan_services:
      action_plugin: gpuops.vsphere.vcenter_info
