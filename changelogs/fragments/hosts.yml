breaking_changes:
  - gpu_driver, esxi_gpu - a driver that is older than that of a host or of the cluster's image is refused. To go back
    on purpose, set ``allow_downgrade``.
  - gpu_driver - a standalone host with a vLCM image of its own is refused. Add the driver to that image in the vSphere
    Client. To read this, the user needs ``VcIntegrity.lifecycleSettings.Read`` for standalone hosts.
  - gpu_driver - the lines in ``changes`` give each version as ``from -> to``. Adapt anything that matches their text.
  - gpu_driver - where a host lists ``nvdGpuMgmtDaemon`` as a service, it is stopped before the update. Give the user
    ``Host.Config.NetService``.
  - esxi_gpu - with ``esxi_gpu_allow_reboot``, a rollout that would be refused is now refused before any setting is
    written or the image is saved. To write the settings anyway, run ``prepare_hosts`` without that variable.
  - site - without ``esxi_gpu_allow_reboot``, it stops before the first write if a driver or passthrough change needs a
    reboot. To stage the change, run ``prepare_hosts``.
  - esxi_gpu - on localhost, ``esxi_gpu_hostname`` now narrows the run to that host, and an empty ``esxi_gpu_hosts`` is
    an error. Remove the variable if the whole cluster is meant.
  - esxi_gpu - on localhost, a ``--limit`` that also names other hosts stops the run. Set ``esxi_gpu_hosts``, or
    ``esxi_gpu_scope=cluster`` for the whole cluster. Every playbook fails under a limit that leaves localhost out,
    instead of doing nothing. Remove that limit.
  - site_check - a near miss of a variable that chooses the vCenter, datacenter, cluster, hosts or overrides, such as
    ``esxi_gpu_host``, is an error. Correct the variable, or rename it if it is your own.
minor_changes:
  - esxi_gpu - the plan, the run and the summary name every VM that is shut down, and a failure names those still off,
    the changes that stay and the hosts on which they are pending. ``esxi_gpu_result`` has ``outages``, ``vms_off`` and
    ``settings_changed``.
  - gpu_driver - add ``daemon_version``, and ``change`` for each host.
  - gpu_graphics - add ``assume_passthrough`` for check mode.
  - gpu_graphics, gpu_passthrough - add ``check_privileges``. With ``on_unreachable=skip``, a host that cannot be read is
    skipped too.
  - site_check - return ``check_mode``.
bugfixes:
  - esxi_gpu - follow the keyword ``check_mode``, under which ``rebooted`` listed hosts as if they had gone down.
  - esxi_gpu - the plan has the graphics settings of a GPU that leaves passthrough in the same run, and a GPU that enters
    passthrough keeps its graphics settings.
  - esxi_gpu - check mode no longer prints the role's private variables.
  - gpu_driver - accept a management daemon of another release than the driver. The host stayed in maintenance mode, and
    was rebooted again on each run.
  - gpu_driver - do not reboot a host whose installer had every VIB already.
  - gpu_info - a GPU in Shared Direct mode that reports its driver's virtual functions is no longer shown as ``sriov``.
