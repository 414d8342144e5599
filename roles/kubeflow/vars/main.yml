---
# An item that has only a name means the cluster of that name in the other roles' variables.
__kubeflow_site_variables: >-
  {{ kubeflow_clusters | gpuops.vsphere.role_logic('kube_target.variables_to_read',
  query('ansible.builtin.varnames', '_(datacenter|clusters?)$'), 'kubeflow_clusters') }}
__kubeflow_inputs:
  datacenter: "{{ kubeflow_datacenter }}"
  cluster: "{{ kubeflow_cluster }}"
  items: "{{ kubeflow_clusters }}"
  site: "{{ dict(__kubeflow_site_variables | zip(query('ansible.builtin.vars', *__kubeflow_site_variables))) }}"
# For each cluster, its `name` and the module's `options`.
__kubeflow_calls: "{{ __kubeflow_inputs | gpuops.vsphere.role_logic('kubeflow.calls') }}"
# In check mode, what these roles have only planned is not there yet.
__kubeflow_earlier:
  storage: "{{ vsan_storage_result | default({}) }}"
  clusters: "{{ tkg_gpu_cluster_result | default({}) }}"
