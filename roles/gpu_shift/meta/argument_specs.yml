---
argument_specs:
  main:
    short_description: Apply a shift, such as desktops by day or compute by night
    description:
      - A shift is a named set of sizes for VM pools and VKS node pools. Each run applies one shift.
      - The role first frees GPUs by stopping VMs and removing nodes, and only then starts VMs and adds nodes.
    options:
      gpu_shift_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      gpu_shift_cluster:
        description: The vSphere cluster of the VM pools and of the Supervisor. A VM pool's cluster or
          a node pool's supervisor.cluster overrides it.
        type: raw
      gpu_shift_name:
        description: The name of the shift to apply.
        type: raw
      gpu_shift_shifts:
        description: The shifts by name. Each has vm_pools, node_pools or both. A pool that a shift does
          not list stays as it is.
        type: dict
      gpu_shift_check_slots:
        description: What to do when the hosts lack the vGPU slots or DirectPath devices for the nodes that a shift
          adds. Choose from fail, warn and skip. If the free capacity cannot be determined, the role only warns.
        type: raw
        version_added: 0.2.0
