---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
esxi_gpu_graphics: &graphics
  module: gpu_graphics
  without: [datacenter, cluster, esxi_hostname, assume_passthrough, check_privileges]
esxi_gpu_passthrough: &passthrough
  options:
    device:
      type: raw
      description: A PCI address in quotes, a hexadecimal vendor:device, or the name that vCenter shows.
    count: {type: int, description: At least this many on each host. By default every match.}
    label: {type: raw, description: The hardware label.}
    virtual_functions: {type: int, description: SR-IOV with this many functions instead of passthrough.}
    state: {type: raw, description: Either present or absent.}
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
