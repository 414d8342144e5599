---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
esxi_gpu_graphics: &graphics
  module: gpu_graphics
  without: [datacenter, cluster, esxi_hostname, assume_passthrough, check_privileges, when_in_use]
esxi_gpu_passthrough: &passthrough
  module: gpu_passthrough.devices
esxi_gpu_driver: &driver
  module: gpu_driver
  without: [datacenter, cluster, esxi_hostname, allow_reboot]
esxi_gpu_vgpu_migration:
  module: vgpu_migration
esxi_gpu_overrides: &overrides
  values:
    options:
      graphics: {<<: *graphics, type: dict, description: Replaces esxi_gpu_graphics on this host.}
      passthrough: {<<: *passthrough, type: raw, description: Replaces esxi_gpu_passthrough on this host.}
esxi_gpu_clusters:
  options:
    name: {type: raw, required: true, description: "The vSphere cluster, by name, inventory path or MOID."}
    datacenter: {type: raw, description: Replaces esxi_gpu_datacenter for this cluster.}
    graphics: {<<: *graphics, type: dict, description: Replaces esxi_gpu_graphics in this cluster.}
    passthrough: {<<: *passthrough, type: raw, description: Replaces esxi_gpu_passthrough in this cluster.}
    driver: {<<: *driver, type: dict, description: Replaces esxi_gpu_driver in this cluster.}
    vgpu_migration: {module: vgpu_migration, type: dict, description: Replaces esxi_gpu_vgpu_migration in this cluster.}
    overrides: {<<: *overrides, type: dict, description: "Like esxi_gpu_overrides, for the hosts of this cluster."}
