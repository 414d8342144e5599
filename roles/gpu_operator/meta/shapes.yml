---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
gpu_operator_clusters:
  module: gpu_operator
  options:
    name:
      type: raw
      description: The name of the cluster in the output. If the item has no connection options, the name selects a
        cluster of the site file, or else a kubeconfig context.
    operator: {type: dict, module: gpu_operator, description: The options of gpu_operator can also be given here.}
    network_operator: {type: raw, module: network_operator, description: "The options of network_operator, or true."}
    validation: {type: raw, module: gpu_validate, description: "The options of gpu_validate, or false."}
