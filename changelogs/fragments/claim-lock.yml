---
breaking_changes:
  - esxi_gpu role, host_maintenance, gpu_driver - taking a host down now needs the privilege
    ``Global.ManageCustomFields`` on the vCenter on every run, not only the first. Before you upgrade, give it to the
    account if you had taken it away. Without it, the run stops before its first write.
bugfixes:
  - host_maintenance, gpu_driver - hosts are counted and claimed under a lock in vCenter, so two jobs cannot both claim
    one host or exceed ``max_unavailable`` when vCenter is slow.
  - host_maintenance - the forks of one play now count each other's claims against ``max_unavailable``.
