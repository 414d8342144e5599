---
minor_changes:
  - >-
    vm_class_pci, dpp - the rows of ``vm_class_info`` and ``dpp_info`` are valid as input. For that, ``vm_class_pci``
    takes ``memory_reservation`` and ``namespaces``, and ``dpp`` takes ``type`` and ``vendor_name``.
  - vm_gpu - ``name`` and ``moid`` may be given together, as ``gpu_info`` lists them, if they name the same VM.
  - A null for an option that has choices and no default, such as ``vgpu_mode``, leaves the option out.
  - vm_class_pci, vm_gpu - the new option ``device_groups`` gives a VM an NVLink pair or an HGX partition.
  - >-
    supervisor_namespace, gpu_namespace - the new option ``limits`` caps CPU and memory. On vSphere 9, ``zones`` reserves
    VMs of a class, and can keep a namespace from using other GPUs.
breaking_changes:
  - >-
    vm_class_pci, vm_class_info, vm_gpu - in a result, the members of a device group are no longer among ``vgpus`` and
    ``directpath_devices``; the group is in ``device_groups``. A play that passes these lists on for a VM or class with
    a group has to pass ``device_groups`` too. Tasks that list the members in ``vgpus`` work as before.
bugfixes:
  - >-
    host_evacuation_info, host_maintenance, gpu_audit - free GPUs no longer count as room for a device group that they
    may not form.
  - vm_class_pci - a shorter ``vgpus`` no longer takes a member out of a device group of the class.
