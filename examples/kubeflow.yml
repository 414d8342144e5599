---
# yaml-language-server: $schema=../schemas/site.json
# Kubeflow on a GPU cluster, set up as VMware recommends. Use this file for both steps:
#
#   ansible-playbook gpuops.vsphere.site -e @kubeflow.yml        # hosts, VM class, namespace, cluster
#   ansible-playbook gpuops.vsphere.kubeflow -e @kubeflow.yml    # vSAN, Kubeflow
#
# Add --check --diff to see either plan. Keep the vault_* variables in Ansible Vault, and add -e @vault.yml.

gpuops_vsphere_cluster: GPU Cluster

# --- For the playbook site

esxi_gpu_graphics: {graphics_type: shared_direct}
esxi_gpu_allow_reboot: true

gpu_vm_class_classes:
  - {name: kubeflow-system, cpu_count: 4, memory_mb: 16384}
  - {name: l4-12c, cpu_count: 8, memory_mb: 32768, vgpus: [nvidia_l4-12c]}

gpu_namespace_namespaces:
  - name: ml
    vm_classes: [best-effort-medium, kubeflow-system, l4-12c]
    storage_policies: [{name: vsan-r1}]  # one that exists, for the nodes' disks

tkg_gpu_cluster_clusters:
  - name: kubeflow
    namespace: ml
    version: "1.34"
    storage_class: vsan-r1
    control_plane: {replicas: 1, vm_class: best-effort-medium}  # 3 for production
    node_pools:
      # Kubeflow's own pods use no GPU and tolerate no taint, so they get a plain pool.
      - {name: system, vm_class: kubeflow-system, replicas: 2}
      # Start small. initial_replicas leaves later resizing to you, a shift or the autoscaler.
      - name: gpu
        vm_class: l4-12c
        gpu: true
        initial_replicas: 1
        taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
    operator:
      mode: vgpu
      chart_repository: "{{ chart_mirror | default('https://helm.ngc.nvidia.com/nvidia') }}"
      driver: {repository: registry.example.com/nvidia, image: vgpu-guest-driver, version: "580.65.06"}
      license_token: "{{ vault_license_token }}"
      registry_username: robot
      registry_password: "{{ vault_registry_password }}"

# --- For the playbook kubeflow

vsan_storage_policies:  # vsan_policy. raid: 5 saves space, and stripes speed up a large share.
  - {name: kubeflow-r1, failures_to_tolerate: 1, raid: 1, stripes: 2, namespaces: [ml]}
vsan_storage_services:  # vsan_services
  unmap: true
  # The rest is for ReadWriteMany volumes, which notebooks and training jobs can share.
  file_service: true
  file_service_network: VM Network
  file_service_domain:
    name: files
    dns_servers: [192.0.2.2]
    dns_suffixes: [example.com]
    subnet_mask: 255.255.255.0
    gateway: 192.0.2.1
    servers:  # one for each host
      - {address: 192.0.2.11, fqdn: fs1.example.com}
      - {address: 192.0.2.12, fqdn: fs2.example.com}
      - {address: 192.0.2.13, fqdn: fs3.example.com}
      - {address: 192.0.2.14, fqdn: fs4.example.com}
  file_volumes: true
vsan_storage_validation:  # volume_validate, which proves ReadWriteMany with a claim
  supervisor: {namespace: ml, workload_cluster: kubeflow}
  storage_class: kubeflow-r1

kubeflow_clusters:  # kubeflow
  - supervisor: {namespace: ml, workload_cluster: kubeflow}
    version: "26.03"  # for Kubernetes 1.34. Without it, a first install gets the release for 1.35 and later.
    # The release is downloaded from GitHub, unless kubeflow_mirror names a folder, an archive or a rendered file.
    source: "{{ kubeflow_mirror | default('') }}"
    components: [notebooks, pipelines]  # what they need is added
    user: {email: ml@example.com, password: "{{ vault_kubeflow_password }}"}
    storage_class: kubeflow-r1
    notebooks: {cpu: 2, memory: 8Gi, workspace_size: 20Gi}
    # registry: registry.example.com/kubeflow  # --check then lists the images to copy there
    # Without expose, Kubeflow can be reached only through kubectl port-forward.
    # expose: {type: load_balancer, hostname: kubeflow.example.com, issuer: self_signed}
