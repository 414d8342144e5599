---
argument_specs:
  main:
    short_description: Install chosen components of Kubeflow on Kubernetes clusters
    version_added: 0.2.0
    description:
      - Installs, changes or removes Kubeflow on existing Kubernetes clusters, one cluster after the other.
      - The role waits until Kubeflow is ready.
    options:
      kubeflow_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      kubeflow_cluster:
        description: The Supervisor's vSphere cluster, for Kubernetes clusters that you connect to with supervisor.
        type: raw
      kubeflow_clusters:
        description: The Kubernetes clusters. Each item takes the options of the kubeflow module, including its
          connection options, and a name for the output.
        type: list
        elements: dict
