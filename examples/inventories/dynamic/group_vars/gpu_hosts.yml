---
esxi_gpu_graphics:
  graphics_type: shared_direct
esxi_gpu_allow_reboot: true
