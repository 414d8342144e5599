---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the lab's state
      ansible.builtin.uri:
        url: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_URL') }}/lab/state"
        ca_path: "{{ lookup('ansible.builtin.env', 'VMWARE_CA_PATH') }}"
        use_proxy: false
      register: lab

    - name: Read the GPU nodes
      gpuops.vsphere.gpu_node_info:
        supervisor: {namespace: ml, workload_cluster: training}
      register: cluster

    - name: Two workers hold a vGPU in vCenter, and offer it in Kubernetes
      ansible.builtin.assert:
        that:
          - lab.json.vms.values() | selectattr('vm_class', '==', 'l4-12c-rdma') | length == 2
          - cluster.nodes | map(attribute='gpus') | sum == 2
