---
breaking_changes:
  - >-
    supervisor_namespace - ``state: absent`` is refused for a namespace with VMs or volumes, and where vCenter does not
    show them. Give the account the privilege ``Cns.Searchable``, or set ``force``.
  - >-
    supervisor_namespace - ``exclusive`` no longer unbinds a VM class that the namespace's VMs have, or a storage policy
    that they or its volumes have. Add it to the list, or set ``force``. Unbinding a policy needs
    ``Cns.Searchable`` or ``force``.
  - >-
    supervisor_library - replacing a source that has releases, putting an empty library beside it, or giving a library
    that has items another feed is refused. Set the new option ``force`` for that one run.
  - >-
    gpu_vm_pool - a pattern or a folder takes only VMs with a GPU, and lists the others in ``vms_skipped``. To keep a VM
    without a GPU in a pool, give its own name in ``vms``.
  - >-
    gpu_vm_pool - a VM that does not start or stop fails the task only if the other members cannot make up for it. To
    fail on every such VM, test ``vms_skipped`` in ``failed_when``.
  - >-
    gpu_vm_pool - a ``folder`` that names two folders of one datacenter is refused even if only one has VMs in the
    scope. Give its path.
minor_changes:
  - supervisor_info - returns ``zones``, and ``problem`` for a Supervisor that cannot be read.
  - vm_class_pci - each change names the namespaces that the class is bound to, and counts its VMs.
  - supervisor_namespace - the plan names what ``force`` deletes, and the role that a grant replaces.
bugfixes:
  - vm_class_pci - refuses vGPUs that one VM cannot hold together, such as two board types or two series.
  - >-
    vm_class_pci, supervisor_namespace, supervisor_info, tkg_gpu_cluster, gpu_shift - a Supervisor that spans zones is
    one Supervisor, any of its clusters names it, and class and slot checks read them all.
  - vm_class_pci - a class that gains no device only warns if the hosts can no longer supply it.
  - >-
    gpu_vm_pool - an orphaned VM, a VM that cannot boot or one without VMware Tools no longer holds up the others, and
    VMs that may be running out of reach count towards ``max_running``.
  - gpu_vm_class, gpu_namespace - a missing prerequisite of any item stops the role before its first write.
  - gpu_shift - a node pool that lacks its VM class fails check mode, and stops a real shift before it stops any VM.
