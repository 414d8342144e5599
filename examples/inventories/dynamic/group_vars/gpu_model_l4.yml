---
esxi_gpu_passthrough:
  - {device: "15b3:101d", label: rdma}
