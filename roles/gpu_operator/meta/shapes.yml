---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
gpu_operator_clusters:
  module: gpu_operator
  options:
    name:
      type: raw
      description: What the output calls the cluster. Without a connection, the site's cluster or the kubeconfig context
        of this name.
    operator: {type: dict, module: gpu_operator, description: The options of gpu_operator may also stand here.}
    network_operator: {type: raw, module: network_operator, description: "The options of network_operator, or true."}
    validation: {type: raw, module: gpu_validate, description: "The options of gpu_validate, or false."}
