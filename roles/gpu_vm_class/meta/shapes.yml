---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
gpu_vm_class_classes:
  module: vm_class_pci
  without: [items]
