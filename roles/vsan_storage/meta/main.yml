---
galaxy_info:
  author: The gpuops.vsphere maintainers
  description: Configure vSAN storage policies and services, and test ReadWriteMany volumes
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
