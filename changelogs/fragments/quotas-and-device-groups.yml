---
minor_changes:
  - >-
    vm_class_pci, dpp - the rows of ``vm_class_info`` and ``dpp_info`` are valid as input. For that, ``vm_class_pci``
    takes ``memory_reservation`` and ``namespaces``, and ``dpp`` takes ``type`` and ``vendor_name``.
  - vm_gpu - ``name`` and ``moid`` may be given together, as ``gpu_info`` lists them, if they name the same VM.
  - A null for an option that has choices and no default, such as ``vgpu_mode``, leaves the option out.
