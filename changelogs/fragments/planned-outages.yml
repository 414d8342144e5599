---
minor_changes:
  - host_maintenance - add ``planned_outages``, the only VMs that it may stop.
bugfixes:
  - esxi_gpu - stop only the VMs that the plan names. A vGPU VM that an earlier host had handed over could be stopped in
    the place of another.
