---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
kubeflow_clusters:
  module: kubeflow
  options:
    name:
      type: raw
      description: What the output calls the cluster. Without a connection, the site's cluster or the kubeconfig context
        of this name.
