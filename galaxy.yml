---
namespace: gpuops
name: vsphere
version: 0.3.0
readme: README.md
authors:
  - The gpuops.vsphere maintainers
description: NVIDIA GPUs on vSphere, from bare hosts to a validated VKS GPU cluster and its capacity
license:
  - GPL-3.0-or-later
tags:
  - cloud
  - infrastructure
  - vmware
  - nvidia
  - gpu
  - kubernetes
  - tanzu
  - vks
dependencies: {}
# Galaxy requires an address. This one is reserved for examples: set the real one before publishing.
repository: https://example.com/gpuops/vsphere
build_ignore:
  - .*
  - "*.kubeconfig"
  - "*.tar.gz"
  - changelogs/.plugin-cache.yaml
  - CONTRIBUTING.md
  - extensions/molecule
  - Makefile
  - pyproject.toml
  - reports
  - tests
  - tools
