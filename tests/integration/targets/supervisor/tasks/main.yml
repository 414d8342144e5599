---
- name: Prepare a host that needs no reboot
  ansible.builtin.import_role:
    name: gpuops.vsphere.esxi_gpu
  vars:
    esxi_gpu_scope: cluster
    esxi_gpu_hosts: esx01.example.com
    esxi_gpu_graphics: {graphics_type: shared_direct}
    esxi_gpu_passthrough: ["15b3:101d"]

- name: Create a class with a vGPU
  gpuops.vsphere.vm_class_pci:
    name: half-l4
    cpu_count: 4
    memory_mb: 16384
    vgpus: nvidia_l4-12c

- name: Add a Dynamic DirectPath device to it
  gpuops.vsphere.vm_class_pci:
    name: half-l4
    directpath_devices: ["15b3:101d"]

- name: Bind it to a namespace
  gpuops.vsphere.supervisor_namespace:
    name: research
    vm_classes: [best-effort-small, half-l4]
    storage_policies: vsan-r1

- name: List the class
  gpuops.vsphere.vm_class_info:
    names: half-l4
  register: supervisor_classes

- name: Create a cluster with one GPU worker
  gpuops.vsphere.tkg_cluster:
    supervisor: {cluster: GPU Cluster}
    name: small
    namespace: research
    version: "1.34"
    storage_class: vsan-r1
    control_plane: {vm_class: best-effort-small}
    node_pools:
      - {name: system, vm_class: best-effort-small}
      - {name: gpu, vm_class: half-l4, gpu: true}

- name: Install the operator and validate
  module_defaults:
    group/gpuops.vsphere.kubernetes:
      supervisor: {namespace: research, workload_cluster: small}
  block:
    - name: Install the GPU Operator
      gpuops.vsphere.gpu_operator:
        mode: vgpu
        chart_repository: "{{ lab_env.GPUOPS_LAB_CHART_REPOSITORY }}"
        driver: {repository: registry.example.com/nvidia, image: vgpu-guest-driver, version: "580.65.06"}
        license_token: integration-token

    - name: Validate the GPU
      gpuops.vsphere.gpu_validate:
      register: supervisor_validated

- name: Look at the lab
  ansible.builtin.import_role:
    name: setup_lab

- name: Delete the cluster
  gpuops.vsphere.tkg_cluster:
    supervisor: {}
    name: small
    namespace: research
    state: absent

- name: Look at the lab
  ansible.builtin.import_role:
    name: setup_lab

- name: The worker had both devices, passed, and is gone
  ansible.builtin.assert:
    that:
      - supervisor_classes.vm_classes[0].vgpus == ['nvidia_l4-12c']
      - supervisor_classes.vm_classes[0].namespaces == ['research']
      - supervisor_validated.nodes | map(attribute='status') | list == ['passed']
      - supervisor_workers | map(attribute='devices') | flatten | map(attribute='kind') | sort == ['dynamic', 'vgpu']
      - setup_lab_now.vms.values() | selectattr('namespace', '==', 'research') | list == []
      - setup_lab_now.open_sessions == 0
  vars:
    supervisor_workers: "{{ setup_lab_before.vms.values() | selectattr('vm_class', '==', 'half-l4') }}"
