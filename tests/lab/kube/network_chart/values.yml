---
# The defaults of the network-operator chart that the stand-in acts on.
nfd: {enabled: true, deployNodeFeatureRules: true}
upgradeCRDs: true
sriovNetworkOperator: {enabled: false}
maintenanceOperator: {enabled: false}
imagePullSecrets: []
global: {imagePullSecrets: []}
operator:
  repository: nvcr.io/nvidia/cloud-native
  image: network-operator
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Equal, value: "", effect: NoSchedule}
  ofedDriver:
    initContainer:
      enable: true
      repository: nvcr.io/nvidia/mellanox
      image: network-operator-init-container
      version: network-operator-v26.4.1
node-feature-discovery:
  postDeleteCleanup: false
  image: {repository: nvcr.io/nvidia/mellanox/node-feature-discovery, tag: network-operator-v26.4.1}
  worker:
    tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
sriov-network-operator:
  images:
    operator: nvcr.io/nvidia/mellanox/sriov-network-operator:network-operator-v26.4.1
    sriovCni: nvcr.io/nvidia/mellanox/sriov-cni:network-operator-v26.4.1
    resourcesInjector: ghcr.io/k8snetworkplumbingwg/network-resources-injector:v1.7.0
