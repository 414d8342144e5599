---
galaxy_info:
  author: The gpuops.vsphere maintainers
  description: Install chosen components of Kubeflow on Kubernetes clusters
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
