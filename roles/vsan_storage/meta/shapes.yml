---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
vsan_storage_policies:
  module: vsan_policy
vsan_storage_services:
  module: vsan_services
vsan_storage_validation:
  module: volume_validate
