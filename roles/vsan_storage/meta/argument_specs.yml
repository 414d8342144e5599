---
argument_specs:
  main:
    short_description: Declare vSAN's storage policies and services, and prove ReadWriteMany volumes
    version_added: 0.2.0
    description:
      - Creates or edits each storage policy, and binds it to the vSphere Namespaces that it names.
      - Then sets TRIM/UNMAP, the file service and the Supervisor's file volumes.
      - Last, proves with a claim in a workload cluster that ReadWriteMany volumes can be had. The claim is removed,
        is not a change, and is not made in check mode.
    options:
      vsan_storage_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      vsan_storage_cluster:
        description: The vSAN cluster.
        type: raw
      vsan_storage_policies:
        description: The storage policies. Each takes the options of vsan_policy, namespaces among them.
        type: list
        elements: dict
      vsan_storage_services:
        description: Options of vsan_services.
        type: dict
      vsan_storage_validation:
        description: Options of volume_validate, its connection included. Without them, no claim is made.
        type: dict
