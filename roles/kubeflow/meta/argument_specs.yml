---
argument_specs:
  main:
    short_description: Install chosen components of Kubeflow on Kubernetes clusters
    version_added: 0.2.0
    description:
      - Installs, changes or removes Kubeflow on clusters that exist, one cluster after the other.
      - It waits until Kubeflow is ready.
    options:
      kubeflow_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      kubeflow_cluster:
        description: The Supervisor's vSphere cluster, for clusters that are named through supervisor.
        type: raw
      kubeflow_clusters:
        description: The clusters. Each takes the options of the module kubeflow, its connection included, and a name
          for the output.
        type: list
        elements: dict
