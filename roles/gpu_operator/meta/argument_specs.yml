---
argument_specs:
  main:
    short_description: Install NVIDIA's GPU Operator on Kubernetes clusters, and prove that the GPUs work
    description:
      - Installs NVIDIA's GPU Operator and Network Operator on clusters that exist.
      - It then runs CUDA on every GPU node.
    options:
      gpu_operator_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      gpu_operator_cluster:
        description: The Supervisor's vSphere cluster, for clusters that are named through supervisor.
        type: raw
      gpu_operator_clusters:
        description: The clusters. Each takes the options of the module gpu_operator, its connection included,
          network_operator (those of that module) and validation (those of gpu_validate, or false). With a connection
          alone, the cluster is only validated.
        type: list
        elements: dict
