---
galaxy_info:
  author: The gpuops.vsphere maintainers
  description: Declare DirectPath Profiles, and report how much GPU capacity is consumed and remains
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
