---
minor_changes:
  - esxi_gpu role - with ``esxi_gpu_allow_reboot``, a passthrough, SR-IOV or graphics change to a device that VMs use is
    no longer refused. The host is evacuated, changed, rebooted only if needed, and returned to service. The run is
    refused up front if the VMs would have nowhere to run afterwards.
  - gpu_passthrough, gpu_graphics - ``when_in_use=defer`` leaves a host with a busy device for later.
  - host_rollout_info - ``assume_hosts`` tells the plan what the run makes of each host.
  - gpu_driver - each host's row has ``target_version``.
  - host_maintenance, host_rollout_info, host_evacuation_info, gpu_driver - DRS's own simulation now judges CPU, memory,
    affinity rules and HA's reserve before a host goes down.
  - host_maintenance, host_rollout_info, host_evacuation_info, gpu_driver - a host with an older NVIDIA driver no longer
    counts as a destination for vGPU VMs, so a downgrade needs them stopped. Before vSphere 9.1 this check needs the
    privilege ``Host.Config.Image``, and is left out with a warning without it.
bugfixes:
  - gpu_passthrough - a NIC counts as in use while a running VM has one of its virtual functions as a DirectPath device.
