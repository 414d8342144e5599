---
- name: Install notebooks from a private registry, behind HTTPS
  hosts: localhost
  gather_facts: false
  roles:
    - role: gpuops.vsphere.kubeflow
      kubeflow_clusters:
        - kubeconfig: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_KUBECONFIG') }}"
          source: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_KUBEFLOW') }}"
          components: [notebooks]
          registry: registry.example.com/mirror
          user: {email: ml@example.com, password: lab-kubeflow-password-27c4a1}
          expose: {type: node_port, hostname: kubeflow.example.com, issuer: self_signed}
          timeout: 180
