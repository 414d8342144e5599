---
galaxy_info:
  author: The gpuops.vsphere maintainers
  description: Prepare ESXi hosts for vGPU and passthrough, and reboot those that need it
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
