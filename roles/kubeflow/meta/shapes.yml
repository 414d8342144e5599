---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
kubeflow_clusters:
  module: kubeflow
  options:
    name:
      type: raw
      description: The name of the cluster in the output. If the item has no connection options, the name selects a
        cluster of the site file, or else a kubeconfig context.
