---
galaxy_info:
  author: The gpuops.vsphere maintainers
  description: Audit the GPU stack from the ESXi host to the Kubeflow notebook
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
