---
galaxy_info:
  author: The gpuops.vsphere maintainers
  description: Install NVIDIA's GPU Operator on Kubernetes clusters, and prove that the GPUs work
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
