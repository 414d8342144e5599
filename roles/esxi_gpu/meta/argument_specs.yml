---
argument_specs:
  main:
    short_description: Prepare ESXi hosts for vGPU and passthrough, and reboot those that need it
    description:
      - Sets the graphics type, passthrough, SR-IOV and the host driver of ESXi hosts.
      - With esxi_gpu_allow_reboot, it also reboots the hosts that need it, one batch at a time.
    options:
      esxi_gpu_datacenter:
        description: The datacenter. It is needed only if a cluster's name is not unique.
        type: raw
      esxi_gpu_cluster:
        description: The vSphere cluster whose hosts are prepared. With esxi_gpu_clusters, it limits the run to one
          cluster of that list.
        type: raw
      esxi_gpu_clusters:
        description: A list of several clusters. Each has a name, and may have its own datacenter, graphics,
          passthrough, driver, vgpu_migration and overrides. The top-level variables are the defaults.
        type: list
        elements: dict
      esxi_gpu_hosts:
        description: Limits the run to these hosts. Give one name or a list.
        type: raw
      esxi_gpu_scope:
        description: With play, the hosts of the play are the ESXi hosts to prepare. With cluster, the hosts of the
          play only run the role, and the other variables select the ESXi hosts. auto means cluster on localhost and
          play elsewhere.
        type: str
        choices:
          - auto
          - cluster
          - play
      esxi_gpu_hostname:
        description: In a play over ESXi hosts, this host's name or MOID in vCenter. On localhost, the one host to
          prepare.
        type: raw
      esxi_gpu_graphics:
        description: The options of the module gpu_graphics.
        type: dict
      esxi_gpu_passthrough:
        description: The devices of the module gpu_passthrough, each with an optional state.
        type: list
        elements: raw
      esxi_gpu_driver:
        description: The options of the module gpu_driver, such as components or allow_downgrade.
        type: dict
      esxi_gpu_vgpu_migration:
        description: The options of the module vgpu_migration. They are applied to the clusters of the hosts in scope.
        type: dict
      esxi_gpu_overrides:
        description: Maps a host's name to a graphics or passthrough value that replaces the common value on that
          host. In a play over ESXi hosts, use host_vars instead.
        type: dict
      esxi_gpu_allow_reboot:
        description: Whether the role may put hosts into maintenance mode and reboot them. If false, the role writes
          the settings and reports which hosts need a reboot.
        type: bool
      esxi_gpu_max_unavailable:
        description: How many hosts of a cluster may be unavailable at the same time, including hosts that are
          unavailable already.
        type: int
      esxi_gpu_pinned_vms:
        description: What to do about vGPU and passthrough VMs that cannot migrate. With shutdown, they are shut down
          and started again afterwards. With fail, the role fails before it changes anything.
        type: str
        choices:
          - fail
          - shutdown
      esxi_gpu_drain_nodes:
        description: Whether a node of a declared Kubernetes cluster is cordoned and drained before its VM is shut
          down. The next batch waits until the node is Ready and offers its GPUs again.
        type: bool
      esxi_gpu_drain_timeout:
        description: Seconds to wait for the pods of one node to be evicted, including any wait for their
          PodDisruptionBudgets.
        type: int
      esxi_gpu_before_batch:
        description: A file of your own tasks to run before each batch enters maintenance mode. The tasks can read the
          variable esxi_gpu_batch.
        type: raw
      esxi_gpu_after_batch:
        description: A file of your own tasks to run after each batch is back in service. The tasks can read the
          variable esxi_gpu_batch.
        type: raw
      esxi_gpu_vsan_mode:
        description: What vSAN does with the data of a host that enters maintenance mode. The values are those of
          vsan_mode in the module host_maintenance.
        type: raw
      esxi_gpu_on_unreachable:
        description: With fail, the role fails if vCenter cannot reach a host in scope. With skip, such a host is
          skipped, but still counts as unavailable.
        type: str
        choices:
          - fail
          - skip
      esxi_gpu_take_over:
        description: Whether to finish the work of a killed job at once, without waiting up to ten minutes for its
          lease to end.
        type: bool
      esxi_gpu_maintenance_timeout:
        description: Seconds to wait for a host to enter or exit maintenance mode.
        type: int
      esxi_gpu_reboot_timeout:
        description: Seconds to wait for a host to come back from a reboot. A reboot for the driver uses timeout in
          esxi_gpu_driver instead.
        type: int
