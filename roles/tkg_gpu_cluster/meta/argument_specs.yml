---
argument_specs:
  main:
    short_description: Bring up Kubernetes clusters with GPU nodes, and prove that the GPUs work
    description:
      - Creates or changes VKS clusters on a Supervisor, or clusters of standalone TKG.
      - It then installs NVIDIA's operators, and runs CUDA on every GPU node.
    options:
      tkg_gpu_cluster_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      tkg_gpu_cluster_cluster:
        description: The Supervisor's vSphere cluster. Needed only if the Supervisor cannot be determined from the
          namespace.
        type: raw
      tkg_gpu_cluster_clusters:
        description: The clusters. A VKS cluster takes the options of tkg_cluster, where supervisor is the only
          connection option. A cluster with platform aws, azure or vsphere takes the options of tkg_standalone_cluster.
          Both also take operator (the options of gpu_operator), network_operator (the options of that module, or true),
          validation (the options of gpu_validate, or false) and kubeconfig_dest (a kubeconfig file to write and keep).
        type: list
        elements: dict
      tkg_gpu_cluster_check_slots:
        description: What to do if the hosts have too few free vGPUs or DirectPath devices for the new nodes of a VKS
          cluster. One of fail, warn and skip. If the free capacity is not known, the role only warns.
        type: raw
      tkg_gpu_cluster_confirm_delete:
        description: The cluster that may be deleted, as name, namespace/name or platform/namespace/name. The
          delete_cluster playbook deletes this cluster. The site playbook also accepts a list, and deletes each listed
          cluster whose state is absent.
        type: raw
