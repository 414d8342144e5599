---
# meta/argument_specs.yml describes each variable.
kubeflow_datacenter: "{{ gpuops_vsphere_datacenter | default(none) }}"
kubeflow_cluster: "{{ gpuops_vsphere_cluster | default(none) }}"
kubeflow_clusters: []
