---
galaxy_info:
  author: The gpuops.vsphere maintainers
  description: Switch vCenter's Managed Object Browser on or off
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
