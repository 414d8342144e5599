---
argument_specs:
  main:
    short_description: Install NVIDIA's GPU Operator on Kubernetes clusters, and prove that the GPUs work
    description:
      - Installs NVIDIA's GPU Operator, and optionally the Network Operator, on existing Kubernetes clusters.
      - The role then runs a CUDA program on every GPU node, and checks the vGPU licence.
    options:
      gpu_operator_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      gpu_operator_cluster:
        description: The Supervisor's vSphere cluster, for Kubernetes clusters that you connect to with supervisor.
        type: raw
      gpu_operator_clusters:
        description: The Kubernetes clusters. Each item takes the options of the gpu_operator module, including its
          connection options. It can also have network_operator, with the options of that module, and validation, with
          the options of gpu_validate or false. If an item has only connection options, the cluster is validated and
          nothing is installed.
        type: list
        elements: dict
