---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
gpu_vm_class_classes:
  module: vm_class_pci
  options:
    directpath_devices:
      options:
        device: {type: raw, description: "A hexadecimal vendor:device, or a PCI address or name to look up."}
        label: {type: raw, description: Only devices with this hardware label.}
        count: {type: int, description: How many of them.}
