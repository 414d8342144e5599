---
argument_specs:
  main:
    short_description: Declare VM classes with vGPU and Dynamic DirectPath IO devices
    description:
      - Creates, edits or deletes the Supervisor's VM classes.
      - It checks every class before it changes any.
    options:
      gpu_vm_class_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      gpu_vm_class_cluster:
        description: The vSphere cluster in which a host must have the devices. By default, the hosts of every
          Supervisor are checked.
        type: raw
      gpu_vm_class_classes:
        description: The classes. Each takes the options of vm_class_pci.
        type: list
        elements: dict
