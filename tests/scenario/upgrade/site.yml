---
# The busy estate with its two GPU clusters. The upgrade from 570 edits the two versions.
host_driver: "580.65.05"
guest_driver: "580.65.06"

esxi_gpu_clusters:
  - name: AI
  - name: VDI
esxi_gpu_driver:
  depots: [https://depot.example.com/nvidia/580.zip]
  components:
    NVD-AIE-800: "{{ host_driver }}-1OEM.800.1.0.20613240"
    nvd-gpu-mgmt-daemon: "{{ host_driver }}-0.0.0000"
esxi_gpu_allow_reboot: true
esxi_gpu_pinned_vms: shutdown

tkg_gpu_cluster_clusters:
  - name: training
    namespace: ml
    version: "1.34"
    storage_class: vsan-r1
    control_plane: {replicas: 1, vm_class: best-effort-medium}
    node_pools:
      - {name: gpu, vm_class: l40s-12c, gpu: true, replicas: 2}
    operator: &operator
      mode: vgpu
      chart_repository: "{{ chart_mirror }}"
      driver: {repository: registry.example.com/nvidia, image: vgpu-guest-driver, version: "{{ guest_driver }}"}
      license_token: "{{ vault_license_token }}"
      allow_driver_restart: true
  - name: inference
    namespace: ml
    version: "1.34"
    storage_class: vsan-r1
    control_plane: {replicas: 1, vm_class: best-effort-medium}
    node_pools:
      - {name: shared, vm_class: l40s-12c, gpu: true, replicas: 1}
      - {name: whole, vm_class: h100-whole, gpu: true, replicas: 1}
    operator: *operator

gpu_report_cluster: null
