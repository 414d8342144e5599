---
argument_specs:
  main:
    short_description: Begin a shift, such as desktops by day or compute by night
    description:
      - Brings VM pools and node pools to what one named shift declares.
      - It frees GPUs before it fills them.
    options:
      gpu_shift_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      gpu_shift_cluster:
        description: The vSphere cluster of the VM pools and of the Supervisor. A VM pool's cluster or
          a node pool's supervisor.cluster overrides it.
        type: raw
      gpu_shift_name:
        description: The shift that begins.
        type: raw
      gpu_shift_shifts:
        description: The shifts by name. Each has vm_pools, node_pools or both. A pool that a shift does
          not list stays as it is.
        type: dict
      gpu_shift_check_slots:
        description: What to do when the hosts lack the vGPU slots or DirectPath devices for the nodes that a shift
          adds. One of fail, warn and skip. A figure that is not known only warns.
        type: raw
        version_added: 0.2.0
