---
argument_specs:
  main:
    short_description: Declare vSphere Namespaces, their bindings and the library of Kubernetes releases
    description:
      - Subscribes the Supervisor to Kubernetes releases, and creates or edits vSphere Namespaces with their bindings.
      - It then logs in to each namespace to verify that the vCenter user has access.
    options:
      gpu_namespace_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      gpu_namespace_cluster:
        description: The Supervisor's vSphere cluster. Needed only where there are several Supervisors.
        type: raw
      gpu_namespace_library:
        description: Options of supervisor_library.
        type: dict
      gpu_namespace_namespaces:
        description: The namespaces. Each takes the options of supervisor_namespace.
        type: list
        elements: dict
      gpu_namespace_verify_access:
        description: Log in to each namespace. Switch it off where the controller reaches vCenter but
          not the Supervisor.
        type: bool
