---
- name: Install the operator for vGPU nodes, from a private registry, with time-slicing
  hosts: localhost
  gather_facts: false
  roles:
    - role: gpuops.vsphere.gpu_operator
      gpu_operator_clusters:
        - kubeconfig: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_KUBECONFIG') }}"
          chart_repository: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_CHART_REPOSITORY') }}"
          mode: vgpu
          driver: {repository: registry.example.com/nvidia, image: vgpu-guest-driver, version: "580.95.05"}
          license_token: lab-licence-token-5f0c2e
          registry: registry.example.com/mirror
          time_slicing: {replicas: 2}
          timeout: 180
          validation: {expected_nodes: 2, expected_gpus: 4, cuda_version: "12.4", timeout: 180}
