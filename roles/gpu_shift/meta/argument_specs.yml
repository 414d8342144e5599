---
argument_specs:
  main:
    short_description: Begin a shift, such as desktops by day or compute by night
    options:
      gpu_shift_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      gpu_shift_cluster:
        description: The vSphere cluster of the VM pools and of the Supervisor. A VM pool's cluster or
          a node pool's supervisor.cluster beats it.
        type: raw
      gpu_shift_name:
        description: The shift that begins.
        type: raw
      gpu_shift_shifts:
        description: The shifts by name. Each has vm_pools, node_pools or both. A pool that a shift does
          not list stays as it is.
        type: dict
