---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
tkg_gpu_cluster_clusters:
  module: [tkg_standalone_cluster, tkg_cluster]
  without: [kubeconfig, context, host, api_key, ca_cert, validate_certs]
  options:
    platform: {choices: [supervisor, aws, azure, vsphere], description: Where the cluster runs. By default supervisor.}
    kubeconfig_dest: {description: A file to write the cluster's kubeconfig to. It is kept.}
    operator: {type: dict, module: gpu_operator, description: The options of gpu_operator.}
    network_operator: {type: raw, module: network_operator, description: "The options of network_operator, or true."}
    validation: {type: raw, module: gpu_validate, description: "The options of gpu_validate, or false."}
