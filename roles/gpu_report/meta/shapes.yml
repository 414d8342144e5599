---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
gpu_report_profiles:
  module: dpp
  only: [name, id, state, description, vgpu_profile, directpath_device, dvx, device_group, datacenter, cluster]
  options:
    directpath_device:
      options:
        device: {type: raw, description: "A hexadecimal vendor:device, or a PCI address or name to look up."}
        label: {type: raw, description: Only devices with this hardware label.}
    dvx:
      options:
        device_class: {type: raw, description: The Enhanced DirectPath IO device class.}
        parameters: {type: dict, description: Its parameters.}
