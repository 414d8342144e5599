---
# What the administrator of tests/lab/fleets/busy-estate.yml declares: a new driver, and a cluster beside other teams'.
gpuops_vsphere_cluster: AI

esxi_gpu_graphics: {graphics_type: shared_direct}
esxi_gpu_driver:
  depots: [https://depot.example.com/nvidia/580.zip]
  components:
    NVD-AIE-800: 580.65.05-1OEM.800.1.0.20613240
    nvd-gpu-mgmt-daemon: 580.65.05-0.0.0000
esxi_gpu_allow_reboot: true
esxi_gpu_pinned_vms: shutdown
esxi_gpu_on_unreachable: skip
# The disconnected host takes one of the two.
esxi_gpu_max_unavailable: 2

gpu_vm_class_classes:
  - {name: l40s-12c, cpu_count: 8, memory_mb: 32768, vgpus: [nvidia_l40s-12c]}
  - {name: old-t4, cpu_count: 4, memory_mb: 16384, vgpus: [grid_t4-16c]}

gpu_namespace_namespaces:
  - name: ml
    vm_classes: [l40s-12c]

tkg_gpu_cluster_clusters:
  - name: training
    namespace: ml
    version: "1.34"
    storage_class: vsan-r1
    control_plane: {replicas: 1, vm_class: best-effort-medium}
    node_pools:
      - {name: system, vm_class: best-effort-medium, replicas: 1}
      - {name: gpu, vm_class: l40s-12c, gpu: true, initial_replicas: 2}
    operator:
      mode: vgpu
      chart_repository: "{{ chart_mirror }}"
      driver: {repository: registry.example.com/nvidia, image: vgpu-guest-driver, version: "580.65.06"}
      license_token: "{{ vault_license_token }}"

gpu_report_cluster: null
gpu_report_dest: ./reports
gpu_report_formats: [json]
