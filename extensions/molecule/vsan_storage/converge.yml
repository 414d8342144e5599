---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    gpuops_vsphere_cluster: GPU Cluster
    vsan_storage_policies:
      - {name: vsan-r1, stripes: 2}
      - {name: vsan-r5, raid: 5, namespaces: [ml]}
    vsan_storage_services:
      unmap: true
      file_service: true
      file_service_network: VM Network
      file_service_domain:
        name: files
        dns_servers: [192.0.2.2]
        dns_suffixes: [example.com]
        subnet_mask: 255.255.255.0
        gateway: 192.0.2.1
        servers:
          - {address: 192.0.2.11, fqdn: fs1.example.com}
          - {address: 192.0.2.12, fqdn: fs2.example.com}
      file_volumes: true
  roles:
    - gpuops.vsphere.vsan_storage
