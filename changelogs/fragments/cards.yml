---
breaking_changes:
  - >-
    dpp - a profile that a person named is no longer renamed because a task declares its device under another name.
    Declare it under the name that it has, or add its ``id`` to rename it. The same holds for ``gpu_report_profiles``.
  - >-
    gpu_info, dpp_capacity, gpu_capacity_report - one host that cannot be read no longer fails the task. If a job
    relied on that failure, test ``problem`` in the host rows or ``partial`` in the capacity rows.
  - >-
    vm_gpu - vGPUs of two board types or series, several fractional vGPUs on ESXi 7, and a vGPU that needs 64-bit MMIO
    on a VM with BIOS firmware are refused. The last now covers any vGPU above 16 GB, and in a VM with 32 GB of memory
    or more any vGPU of a card above 16 GB. Correct the list, or convert the VM to EFI.
  - >-
    gpu_hosts inventory - cards that the collection did not know before now have their model's name in ``gpu_models``
    and in the ``gpu_model_`` groups, where they had vCenter's. The label ``model`` of the Prometheus gauges changes
    likewise. Run ``ansible-inventory --graph``, and update any pattern that names such a group.
minor_changes:
  - >-
    dpp_capacity, gpu_capacity_report - the estimate covers all of NVIDIA's data-centre cards with vGPU, and takes the
    profiles of a newer card from its host.
  - >-
    gpu_capacity_report - the JSON file has the new keys ``left_out``, ``partial`` and a host's ``problem``, the CSV
    file a last column ``partial``, and Prometheus ``gpuops_cluster_profile_partial`` and
    ``gpuops_host_profile_partial``. Older JSON files open as before.
  - A profile that no host offers because its GPUs are in the other MIG mode is explained as such.
  - vm_gpu - ``unknown_devices`` lists devices of a type that the installed pyvmomi lacks.
bugfixes:
  - Valid vGPU types such as A30-2-12CME are no longer refused before their GPU serves vGPU.
  - >-
    vm_gpu - a VM with 32 GB of memory or more gets at least NVIDIA's figure of MMIO space for the card, and so does
    one with a graphics vGPU above 16 GB.
  - >-
    dpp, dpp_capacity, gpu_vm_pool - a DirectPath Profile that allows several devices, or one subsystem of a device, is
    no longer taken for the profile of its first device.
  - dpp_capacity - a passthrough device no longer counts as free while a VM on its host cannot be read.
  - vgpu_consolidate - a VM that vCenter cannot reach, or that has a device of an unknown type, stays where it is.
