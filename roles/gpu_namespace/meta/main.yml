---
galaxy_info:
  author: The gpuops.vsphere maintainers
  description: Declare vSphere Namespaces, their bindings and the library of Kubernetes releases
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
