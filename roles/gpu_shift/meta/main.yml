---
galaxy_info:
  author: The gpuops.vsphere maintainers
  description: Apply a shift, such as desktops by day or compute by night
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
