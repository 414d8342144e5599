---
argument_specs:
  main:
    short_description: Bring up Kubernetes clusters with GPU nodes, and prove that the GPUs work
    description:
      - Creates or changes clusters on a Supervisor or on standalone TKG.
      - It then installs NVIDIA's operators, and runs CUDA on every GPU node.
    options:
      tkg_gpu_cluster_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      tkg_gpu_cluster_cluster:
        description: The Supervisor's vSphere cluster. Needed only where the namespace does not tell.
        type: raw
      tkg_gpu_cluster_clusters:
        description: The clusters. Each takes the options of tkg_cluster, with supervisor as its only
          connection, or with platform aws, azure or vsphere those of tkg_standalone_cluster. Beside them
          go operator (the options of gpu_operator), network_operator (those of that module), validation
          (those of gpu_validate, or false) and kubeconfig_dest (a file to write and keep).
        type: list
        elements: dict
      tkg_gpu_cluster_check_slots:
        description: What to do when the hosts lack the vGPU slots or DirectPath devices for new nodes on a
          Supervisor. One of fail, warn and skip. A figure that is not known only warns.
        type: raw
      tkg_gpu_cluster_confirm_delete:
        description: 'The cluster that may be deleted: its name, namespace/name or platform/namespace/name.
          The playbook delete_cluster deletes that one. The playbook site takes a list, and deletes those of them
          that have state absent.'
        type: raw
