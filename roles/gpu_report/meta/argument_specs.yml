---
argument_specs:
  main:
    short_description: Show how much GPU capacity is consumed and how much remains
    options:
      gpu_report_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      gpu_report_cluster:
        description: The vSphere cluster to report on. By default all.
        type: raw
      gpu_report_per_host:
        description: Give each host its own rows, below its cluster's.
        type: bool
