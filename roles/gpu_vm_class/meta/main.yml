---
galaxy_info:
  author: The gpuops.vsphere maintainers
  description: Declare VM classes with vGPU and Dynamic DirectPath IO devices
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
