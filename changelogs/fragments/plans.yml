---
minor_changes:
  - playbooks - ``gpuops_plan_dest`` writes a Markdown file with the outages, batches, changes and missing permissions.
    It is the plan under ``--check``, and otherwise what was done, also after a failure.
  - playbooks - ``--check`` plans past a missing ``allow_*`` option, and fails at its end with all of them.
  - playbooks - the summary of a real run lists the changes. A failed run ends with one more task, which repeats the
    cause and lists what was changed.
  - site, create_cluster - a cluster may have ``state`` ``absent``, if ``tkg_gpu_cluster_confirm_delete`` names it.
    Absent clusters, namespaces and VM classes are deleted in that order, after the other changes. These deletions are
    in the summary, and no longer in ``gpu_vm_class_result`` and ``gpu_namespace_result``.
  - gpu_driver - refuse a driver branch that the guest drivers of the declared clusters would not run on, and give the
    steps in between. Name the vGPU VMs whose guest driver cannot be seen.
  - gpu_operator, gpu_audit - a guest driver that is too old for the hosts is refused, and trips ``guest.branch``. This
    can fail a job that sets ``fail_on``.
  - tkg_cluster, tkg_standalone_cluster, gpu_operator, network_operator - return ``disruptions``, and ``needs`` when an
    ``allow_*`` option is missing.
bugfixes:
  - site - judge the guest driver against the declared host driver before the first write. Any change of the host
    driver made every guest driver pass.
