---
# The defaults of chart v26.7.0 that the stand-in acts on. charts.py holds what differs in older versions.
nfd: {enabled: true}
cdi: {enabled: true}
clusterPolicy: {deployCR: true}
gpuCluster: {deployCR: false}
mig: {strategy: single}
daemonsets:
  priorityClassName: system-node-critical
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
operator:
  repository: nvcr.io/nvidia
  image: gpu-operator
  imagePullSecrets: []
  runtimeClass: nvidia
  upgradeCRD: true
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Equal, value: "", effect: NoSchedule}
validator: {repository: nvcr.io/nvidia, image: gpu-operator, imagePullSecrets: [], env: []}
driver:
  enabled: true
  repository: nvcr.io/nvidia
  image: driver
  version: "595.91.07"
  imagePullSecrets: []
  env: []
  kernelModuleType: auto
  licensingConfig: {secretName: "", nlsEnabled: true}
  manager: {repository: nvcr.io/nvidia/cloud-native, image: k8s-driver-manager, version: v0.12.0}
  rdma: {enabled: false, useHostMofed: false}
  repoConfig: {configMapName: ""}
  certConfig: {name: ""}
  upgradePolicy:
    autoUpgrade: true
    maxParallelUpgrades: 1
    maxUnavailable: 25%
    gpuPodDeletion: {force: false, deleteEmptyDir: false}
    drain: {enable: false, force: false, deleteEmptyDir: false}
toolkit:
  enabled: true
  repository: nvcr.io/nvidia/k8s
  image: container-toolkit
  version: v1.20.0
  imagePullSecrets: []
  env: []
devicePlugin:
  enabled: true
  repository: nvcr.io/nvidia
  image: k8s-device-plugin
  version: v0.20.0
  imagePullSecrets: []
  env: []
  config: {create: false, name: "", default: "", data: {}}
gfd:
  enabled: true
  repository: nvcr.io/nvidia
  image: k8s-device-plugin
  version: v0.20.0
  imagePullSecrets: []
dcgm:
  enabled: false
  repository: nvcr.io/nvidia/cloud-native
  image: dcgm
  version: 4.6.0-1-ubuntu24.04
dcgmExporter:
  enabled: true
  repository: nvcr.io/nvidia/k8s
  image: dcgm-exporter
  version: 4.6.0-4.8.3-distroless
migManager:
  enabled: true
  repository: nvcr.io/nvidia/cloud-native
  image: k8s-mig-manager
  version: v0.15.0
  imagePullSecrets: []
  env: []
nodeStatusExporter:
  enabled: false
  repository: nvcr.io/nvidia
  image: gpu-operator
  imagePullSecrets: []
gds:
  enabled: false
  repository: nvcr.io/nvidia/cloud-native
  image: nvidia-fs
  version: "2.29.4"
  imagePullSecrets: []
gdrcopy:
  enabled: false
  repository: nvcr.io/nvidia/cloud-native
  image: gdrdrv
  version: v2.6
  imagePullSecrets: []
draDriver:
  repository: nvcr.io/nvidia
  image: dra-driver-nvidia-gpu
  version: v0.5.0
  imagePullSecrets: []
sandboxDevicePlugin:
  enabled: true
  repository: nvcr.io/nvidia
  image: kubevirt-gpu-device-plugin
  version: v1.6.0
  imagePullSecrets: []
vfioManager:
  enabled: true
  repository: nvcr.io/nvidia/cloud-native
  image: k8s-driver-manager
  version: v0.12.0
  imagePullSecrets: []
  driverManager: {repository: nvcr.io/nvidia/cloud-native, image: k8s-driver-manager, version: v0.12.0}
vgpuManager:
  enabled: false
  repository: ""
  image: vgpu-manager
  version: ""
  imagePullSecrets: []
  driverManager: {repository: nvcr.io/nvidia/cloud-native, image: k8s-driver-manager, version: v0.12.0}
vgpuDeviceManager:
  enabled: true
  repository: nvcr.io/nvidia/cloud-native
  image: vgpu-device-manager
  version: v0.5.0
  imagePullSecrets: []
ccManager:
  enabled: true
  repository: nvcr.io/nvidia/cloud-native
  image: k8s-cc-manager
  version: v0.4.3
  imagePullSecrets: []
kataSandboxDevicePlugin:
  enabled: true
  repository: nvcr.io/nvidia/cloud-native
  image: nvidia-sandbox-device-plugin
  version: v0.0.5
  imagePullSecrets: []
sandboxWorkloads: {enabled: false}
node-feature-discovery:
  worker:
    tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Equal, value: "", effect: NoSchedule}
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
