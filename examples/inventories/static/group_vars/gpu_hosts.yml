---
esxi_gpu_graphics:
  graphics_type: shared_direct
esxi_gpu_passthrough:
  - {device: "15b3:101d", label: rdma}
esxi_gpu_allow_reboot: true
