---
argument_specs:
  main:
    short_description: Prepare ESXi hosts for vGPU and passthrough, and reboot those that need it
    description:
      - Sets the graphics type, passthrough, SR-IOV and the host driver of ESXi hosts.
      - With esxi_gpu_allow_reboot, it reboots those that need it, batch by batch.
    options:
      esxi_gpu_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      esxi_gpu_cluster:
        description: The vSphere cluster whose hosts are prepared. With esxi_gpu_clusters, the one of them
          that this run is limited to.
        type: raw
      esxi_gpu_clusters:
        description: Several clusters, each with name, datacenter and its own graphics, passthrough, driver,
          vgpu_migration and overrides. The flat variables are the defaults.
        type: list
        elements: dict
      esxi_gpu_hosts:
        description: 'Only these hosts: one name or a list.'
        type: raw
      esxi_gpu_scope:
        description: With play, the play's hosts are the ESXi hosts to prepare. With cluster, they only
          run the role. auto is cluster on localhost and play elsewhere.
        type: str
        choices:
          - auto
          - cluster
          - play
      esxi_gpu_hostname:
        description: In a play over ESXi hosts, this host's name or MOID in vCenter. On localhost, the one
          host to prepare.
        type: raw
      esxi_gpu_graphics:
        description: Options of gpu_graphics.
        type: dict
      esxi_gpu_passthrough:
        description: The devices of gpu_passthrough, each with an optional state.
        type: list
        elements: raw
      esxi_gpu_driver:
        description: Options of gpu_driver.
        type: dict
      esxi_gpu_vgpu_migration:
        description: Options of vgpu_migration, for the clusters of the hosts in scope.
        type: dict
      esxi_gpu_overrides:
        description: By host name, a graphics or passthrough that replaces the common one. In an inventory,
          use host_vars.
        type: dict
      esxi_gpu_allow_reboot:
        description: Whether to put hosts into maintenance and reboot them. Without it the role reports
          what is pending.
        type: bool
      esxi_gpu_max_unavailable:
        description: The most hosts of a cluster that may be out at once, counting those that are out
          already.
        type: int
      esxi_gpu_pinned_vms:
        description: With shutdown, GPU and passthrough VMs that cannot move are shut down and started
          again. With fail, they stop the rollout before it begins.
        type: str
        choices:
          - fail
          - shutdown
      esxi_gpu_drain_nodes:
        description: Whether a node of the site's Kubernetes clusters is cordoned and drained before its VM is shut
          down. The next batch waits until it is Ready and offers its GPUs again.
        type: bool
      esxi_gpu_drain_timeout:
        description: Seconds for the pods of one node to leave, including the wait for their disruption budgets.
        type: int
      esxi_gpu_before_batch:
        description: A file of your own tasks, which run before each batch goes down and see esxi_gpu_batch.
        type: raw
      esxi_gpu_after_batch:
        description: A file of your own tasks, which run after each batch is back and see esxi_gpu_batch.
        type: raw
      esxi_gpu_vsan_mode:
        description: The vsan_mode of host_maintenance.
        type: raw
      esxi_gpu_on_unreachable:
        description: With skip, hosts that vCenter cannot reach are left out. They still count as unavailable.
        type: str
        choices:
          - fail
          - skip
      esxi_gpu_take_over:
        description: Finish the work of a dead job without waiting for its lease to run out.
        type: bool
      esxi_gpu_maintenance_timeout:
        description: Seconds for a host to enter or leave maintenance mode.
        type: int
      esxi_gpu_reboot_timeout:
        description: Seconds for a host to come back.
        type: int
