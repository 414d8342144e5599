---
- name: Check the cluster with kubectl
  hosts: localhost
  gather_facts: false
  environment:
    KUBECONFIG: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_KUBECONFIG') }}"
  tasks:
    - name: Read the pods and profiles
      ansible.builtin.command: kubectl get pods,profiles --all-namespaces --output json
      changed_when: false
      register: listed

    - name: Notebooks run and pipelines do not, every image is from the registry, and the user has a profile
      ansible.builtin.assert:
        that:
          - pods | map(attribute='status.phase') | unique | list == ['Running']
          - images | select('search', 'notebook-controller') | list | length == 1
          - images | select('search', 'pipeline') | list == []
          - images | reject('match', 'registry.example.com/mirror/') | list == []
          - profiles | map(attribute='spec.owner.name') | list == ['ml@example.com']
      vars:
        objects: "{{ (listed.stdout | from_json)['items'] }}"
        pods: "{{ objects | selectattr('kind', '==', 'Pod') | list }}"
        profiles: "{{ objects | selectattr('kind', '==', 'Profile') | list }}"
        images: "{{ pods | map(attribute='spec.containers') | flatten | map(attribute='image') | list }}"
