---
minor_changes:
  - esxi_gpu role - ``esxi_gpu_clusters`` declares several vSphere clusters in one site file, each with its own settings
    and host driver.
