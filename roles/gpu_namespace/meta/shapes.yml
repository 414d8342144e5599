---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
gpu_namespace_library:
  module: supervisor_library
gpu_namespace_namespaces:
  module: supervisor_namespace
  without: [items]
