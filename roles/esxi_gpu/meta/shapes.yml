---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
esxi_gpu_graphics: &graphics
  module: gpu_graphics
  without: [datacenter, cluster, esxi_hostname, assume_passthrough, check_privileges]
esxi_gpu_passthrough: &passthrough
  module: gpu_passthrough.devices
esxi_gpu_driver:
  module: gpu_driver
  without: [datacenter, cluster, esxi_hostname, allow_reboot]
esxi_gpu_vgpu_migration:
  module: vgpu_migration
esxi_gpu_overrides:
  values:
    options:
      graphics: {<<: *graphics, type: dict, description: Replaces esxi_gpu_graphics on this host.}
      passthrough: {<<: *passthrough, type: raw, description: Replaces esxi_gpu_passthrough on this host.}
