---
minor_changes:
  - export playbook - ``gpuops.vsphere.export`` writes an existing estate as a site file with which ``site`` changes
    nothing, and as a snapshot. It needs only the Read-only role, and never overwrites an edited file.
bugfixes:
  - vCenter modules - REST calls that ran in parallel could each log in, and only the last login was logged out.
