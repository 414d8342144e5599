---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
gpu_namespace_library:
  module: supervisor_library
gpu_namespace_namespaces:
  module: supervisor_namespace
  options:
    storage_policies:
      options:
        name: {type: raw, description: The storage policy.}
        limit_mb: {type: int, description: The most that the namespace may use. 0 lifts the limit.}
    access:
      options:
        subject: {type: raw, description: The user or group.}
        domain: {type: raw, description: Its domain.}
        type: {type: raw, description: Either user or group.}
        role: {type: raw, description: "One of view, edit and owner."}
