---
# The site file of every job. The collection's examples/site.yml explains each part.
# The connection comes from the vCenter credential, and the vault_* variables from the credential "GPU secrets".

# Certificates are verified. Unless the execution environment trusts vCenter's CA, commit that and add:
# gpuops_vcenter_ca_path: vcenter-ca.pem

gpuops_vsphere_cluster: GPU Cluster

esxi_gpu_graphics: {graphics_type: shared_direct}
esxi_gpu_allow_reboot: false  # unless the survey says so

gpu_vm_class_classes:
  - {name: l4-12c, cpu_count: 8, memory_mb: 32768, vgpus: [nvidia_l4-12c]}

gpu_namespace_namespaces:
  - name: ml
    vm_classes: [best-effort-medium, l4-12c]
    storage_policies: [{name: vsan-r1}]

tkg_gpu_cluster_clusters:
  - name: training
    namespace: ml
    version: "1.34"
    storage_class: vsan-r1
    control_plane: {replicas: 3, vm_class: best-effort-medium}
    node_pools:
      - {name: system, vm_class: best-effort-medium, replicas: 3}
      - {name: gpu, vm_class: l4-12c, gpu: true, initial_replicas: 1}
    operator:
      mode: vgpu
      chart_repository: "{{ chart_mirror | default('https://helm.ngc.nvidia.com/nvidia') }}"
      # The guest driver in your organization's private registry on NGC.
      driver: {repository: nvcr.io/example, image: vgpu-guest-driver, version: "580.65.06"}
      registry_username: $oauthtoken
      registry_password: "{{ vault_registry_password }}"
      license_token: "{{ vault_license_token }}"

# There is no gpu_report_dest, because AWX deletes a job's files with its pod. The figures are in the job's artifacts.

gpu_shift_shifts:
  day:
    vm_pools:
      - {vms: ["compute-*"], keep_free: 6, keep_free_profile: nvidia_l4-3b}
    node_pools:
      - {namespace: ml, workload_cluster: training, name: gpu, replicas: 1}
  night:
    vm_pools:
      - {vms: ["compute-*"], keep_free: 2, keep_free_profile: nvidia_l4-3b}
    node_pools:
      - {namespace: ml, workload_cluster: training, name: gpu, replicas: 2}

kubeflow_clusters:
  - supervisor: {namespace: ml, workload_cluster: training}
    source: "{{ kubeflow_mirror | default('') }}"  # by default, the release from GitHub
    components: [notebooks]
    storage_class: vsan-r1
    user: {email: ml@example.com, password: "{{ vault_kubeflow_password }}"}
