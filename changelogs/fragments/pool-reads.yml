---
minor_changes:
  - >-
    gpu_vm_pool - after a start, only the hosts and VMs that have changed are read again, so that a large pool fills
    with far less traffic and CPU time.
  - >-
    dpp, dpp_capacity, gpu_passthrough, kubeflow, supervisor_namespace, vm_class_pci, vm_gpu - ``ansible-doc`` lists the
    keys of options that take a mapping, such as ``devices``, ``directpath_devices`` and ``access``.
