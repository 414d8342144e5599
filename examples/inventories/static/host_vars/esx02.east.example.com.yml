---
# This host hands one whole L4 to VMs, and keeps its NIC.
esxi_gpu_passthrough:
  - {device: "10de:27b8", count: 1}
