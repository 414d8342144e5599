---
__kubeflow_inputs:
  datacenter: "{{ kubeflow_datacenter }}"
  cluster: "{{ kubeflow_cluster }}"
  items: "{{ kubeflow_clusters }}"
__kubeflow_calls: "{{ __kubeflow_inputs | gpuops.vsphere.role_logic('kubeflow.calls') }}"
