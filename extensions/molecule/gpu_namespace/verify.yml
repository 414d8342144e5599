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

    - name: The namespace runs with its bindings, and the library is the source of releases
      ansible.builtin.assert:
        that:
          - lab.json.namespaces.ml.config_status == 'RUNNING'
          - lab.json.namespaces.ml.vm_classes == ['best-effort-medium']
          - lab.json.namespaces.ml.storage_specs | length == 1
          - lab.json.clusters['GPU Cluster'].supervisor.library == library.id
      vars:
        library: "{{ lab.json.libraries | selectattr('name', '==', 'Releases') | first }}"
