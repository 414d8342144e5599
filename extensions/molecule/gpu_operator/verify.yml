---
- name: Check the cluster with kubectl
  hosts: localhost
  gather_facts: false
  environment:
    KUBECONFIG: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_KUBECONFIG') }}"
  tasks:
    - name: Read the nodes and pods
      ansible.builtin.command: kubectl get nodes,pods --all-namespaces --output json
      changed_when: false
      register: listed

    - name: Both nodes offer two shares, every image is from the registry, and no probe is left
      ansible.builtin.assert:
        that:
          - shares == ['2', '2']
          - images | length > 0
          - images | reject('match', 'registry.example.com/') | list == []
          - images | select('search', 'vectoradd') | list == []
      vars:
        objects: "{{ (listed.stdout | from_json)['items'] }}"
        shares: >-
          {{ objects | selectattr('metadata.name', 'in', ['gpu-1', 'gpu-2'])
          | map(attribute='status.allocatable') | map('dict2items') | flatten
          | selectattr('key', '==', 'nvidia.com/gpu') | map(attribute='value') | list }}
        images: >-
          {{ objects | selectattr('kind', '==', 'Pod') | map(attribute='spec.containers') | flatten
          | map(attribute='image') | list }}
