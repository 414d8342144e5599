---
galaxy_info:
  author: The gpuops.vsphere maintainers
  description: Bring up Kubernetes clusters with GPU nodes, and prove that the GPUs work
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
