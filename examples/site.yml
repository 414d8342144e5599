---
# yaml-language-server: $schema=../schemas/site.json
# One declaration, from bare GPU hosts to a validated cluster:
#
#   ansible-playbook gpuops.vsphere.site -e @site.yml --check --diff    # see the plan
#   ansible-playbook gpuops.vsphere.site -e @site.yml
#
# A stage that the file does not declare is skipped. The items of each list take the options of the module named
# beside it: see `ansible-doc gpuops.vsphere.<module>`. Quote versions and PCI addresses, or YAML reads them as numbers.
#
# The connection comes from VMWARE_HOST, VMWARE_USER and VMWARE_PASSWORD, or from gpuops_vcenter_hostname,
# gpuops_vcenter_username and gpuops_vcenter_password.

gpuops_vsphere_cluster: GPU Cluster

# --- Hosts

esxi_gpu_graphics:  # gpu_graphics
  graphics_type: shared_direct  # what vGPU needs
  assignment_policy: performance
esxi_gpu_passthrough:  # the devices of gpu_passthrough
  # Every ConnectX-6 Dx, at any PCI address. The module gpu_info lists what the hosts have.
  - {device: "15b3:101d", label: rdma}
# Hosts that need a reboot for these settings are rebooted one at a time. With false, the run stops and names them.
esxi_gpu_allow_reboot: true

# --- VM classes

gpu_vm_class_classes:  # vm_class_pci
  - name: l4-12c-rdma
    cpu_count: 8
    memory_mb: 32768
    vgpus: [nvidia_l4-12c]
    directpath_devices:
      - {device: "15b3:101d", label: rdma}

# --- vSphere Namespaces

gpu_namespace_namespaces:  # supervisor_namespace
  - name: ml
    vm_classes: [best-effort-medium, l4-12c-rdma]
    storage_policies: [{name: vsan-r1}]
    access:
      - {subject: ml-team, domain: example.com, type: group, role: edit}

# --- Kubernetes clusters

tkg_gpu_cluster_clusters:  # tkg_cluster
  - name: training
    namespace: ml
    version: "1.34"
    storage_class: vsan-r1
    control_plane: {replicas: 3, vm_class: best-effort-medium}
    node_pools:
      - {name: system, vm_class: best-effort-medium, replicas: 2}
      # initial_replicas applies only when the pool is created. Use replicas to enforce the size on every run.
      - {name: gpu, vm_class: l4-12c-rdma, gpu: true, initial_replicas: 2}
    # kubeconfig_dest: ./training.kubeconfig  # written only if asked for
    operator:  # gpu_operator
      mode: vgpu
      # The default is NVIDIA's Helm repository. Set chart_mirror to use your own.
      chart_repository: "{{ chart_mirror | default('https://helm.ngc.nvidia.com/nvidia') }}"
      # NVIDIA publishes no vGPU guest driver. Build one that matches the hosts' driver, and push it to your registry.
      driver: {repository: registry.example.com/nvidia, image: vgpu-guest-driver, version: "580.65.06"}
      # Keep these two in Ansible Vault, and add -e @vault.yml.
      license_token: "{{ vault_license_token }}"
      registry_username: robot
      registry_password: "{{ vault_registry_password }}"
    network_operator: {rdma: true}  # network_operator; pods then ask for the NIC as rdma/rdma_shared_device_a

# --- Capacity

gpu_report_cluster: null  # report on every cluster, not only gpuops_vsphere_cluster
gpu_report_profiles:  # dpp. Before vSphere 9 they are skipped, and capacity is estimated.
  - {name: L4 12C, vgpu_profile: nvidia_l4-12c}
  - {name: RDMA NIC, directpath_device: {device: "15b3:101d", label: rdma}}
gpu_report_dest: ./reports  # without this, only the table is printed
gpu_report_formats: [html, json]  # also csv, prometheus and table
