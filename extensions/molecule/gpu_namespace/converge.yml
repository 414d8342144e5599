---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    gpu_namespace_library:
      name: Releases
      subscription_url: https://content.example.com/lib.json
      datastore: vsanDatastore
    gpu_namespace_namespaces:
      - name: ml
        vm_classes: [best-effort-medium]
        storage_policies: [vsan-r1]
  roles:
    - gpuops.vsphere.gpu_namespace
