---
minor_changes:
  - >-
    vm_class_pci, supervisor_namespace, dpp - the new option ``items`` declares a whole list in one task, which logs in
    once and checks every item before its first write.
  - >-
    gpu_vm_class, gpu_namespace, gpu_report - each list takes one task, so a run's logins no longer grow with it. If the
    write of one item fails, the later items are left alone.
  - vsan_policy - returns ``namespaces_bound``. The result of the role vsan_storage has ``policies_bound``.
  - gpu_audit - the role's result has ``verdict``.
