---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
gpu_report_profiles:
  module: dpp
  only: [name, id, state, description, vgpu_profile, directpath_device, dvx, device_group, datacenter, cluster]
