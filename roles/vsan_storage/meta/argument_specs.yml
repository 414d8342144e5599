---
argument_specs:
  main:
    short_description: Configure vSAN storage policies and services, and test ReadWriteMany volumes
    version_added: 0.2.0
    description:
      - Creates or edits each storage policy, and binds it to the vSphere Namespaces that it names.
      - The role then configures TRIM/UNMAP, the file service and the Supervisor's file volumes.
      - Finally, it creates a test claim in a VKS cluster to verify that the cluster gets ReadWriteMany volumes. The
        claim is deleted afterwards and is not reported as a change. Check mode creates no claim.
    options:
      vsan_storage_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      vsan_storage_cluster:
        description: The vSAN cluster.
        type: raw
      vsan_storage_policies:
        description: The storage policies. Each item takes the options of the vsan_policy module, including namespaces.
        type: list
        elements: dict
      vsan_storage_services:
        description: The options of the vsan_services module.
        type: dict
      vsan_storage_validation:
        description: The options of the volume_validate module, including its connection options. If you omit this
          variable, no test claim is created.
        type: dict
