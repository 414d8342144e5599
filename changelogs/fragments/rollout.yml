---
breaking_changes:
  - >-
    host_maintenance, gpu_driver, esxi_gpu - a journal entry owns one maintenance window, which vCenter's events have to
    confirm. Entries are written as version 2. A host whose version 1 entry has a lease that ended over a day ago needs
    ``take_over`` once. Upgrade all controllers of a vCenter together, since earlier releases refuse version 2.
  - >-
    host_maintenance, gpu_driver, esxi_gpu - the Supervisor's VMs are judged like any other. One that cannot move blocks
    its host, so scale its node pool down first. For one that has ``maintenance.vm.evacuation.poweroff``, which vSphere
    powers off, set ``pinned_vms`` to ``shutdown``.
  - >-
    host_maintenance, gpu_driver, esxi_gpu - on vSAN, each host waits for the resync and has to pass vSAN's what-if
    check. Raise the maintenance timeout if a resync takes longer. If ``no_action`` would make objects inaccessible,
    choose another ``vsan_mode``.
  - >-
    host_evacuation_info - ``can_evacuate`` is null, not true, where free GPUs or vSAN's answer cannot be told, and
    ``vm`` is null in a blocker whose reason is ``vsan``. Test for ``can_evacuate is true``. To skip vSAN's check, which
    is one task for each host, set ``vsan_check`` to false.
minor_changes:
  - host_maintenance, host_rollout_info - return ``outages``, the VMs that are stopped, and ``vms_off``, those still off.
  - host_rollout_info - add ``vsan_mode`` and ``assume_vgpu_migration.stun_time_limit``.
  - host_evacuation_info - report a stun time that DRS does not tolerate, and HA's admission control and failover hosts.
  - host_evacuation_info - ask vSphere 9 for its own capacity where free GPUs cannot be worked out.
bugfixes:
  - host_maintenance, host_reboot, host_rollout_info - a failure names the VMs that are still off.
  - host_maintenance - ask a host again for two minutes if it refuses to leave maintenance mode.
  - host_maintenance - start a VM that was moved while it was off, and not one that its owner has started and stopped since.
  - host_reboot - fail with ``verify_devices`` if a GPU has lost MIG mode, which stops a rollout.
  - host_reboot - a journal entry fits into 255 characters, whatever the host's devices and the ``run_id``.
  - host_rollout_info - refuse a host that vCenter cannot reboot before it enters maintenance mode.
