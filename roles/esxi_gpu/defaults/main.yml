---
# meta/argument_specs.yml describes each variable.
esxi_gpu_datacenter: "{{ gpuops_vsphere_datacenter | default(none) }}"
esxi_gpu_cluster: "{{ none if esxi_gpu_clusters else gpuops_vsphere_cluster | default(none) }}"
esxi_gpu_clusters: []
esxi_gpu_hosts: null
esxi_gpu_scope: auto
esxi_gpu_hostname: "{{ inventory_hostname }}"
esxi_gpu_graphics: {}
esxi_gpu_passthrough: []
esxi_gpu_driver: {}
esxi_gpu_vgpu_migration: {}
esxi_gpu_overrides: {}
esxi_gpu_allow_reboot: false
esxi_gpu_max_unavailable: 1
esxi_gpu_pinned_vms: fail
esxi_gpu_drain_nodes: true
esxi_gpu_drain_timeout: 900
esxi_gpu_before_batch: null
esxi_gpu_after_batch: null
esxi_gpu_vsan_mode: null
esxi_gpu_on_unreachable: fail
esxi_gpu_take_over: false
esxi_gpu_maintenance_timeout: 3600
esxi_gpu_reboot_timeout: 1800
