---
# A vCenter on which a GPU cluster can be created at once: room for four l4-12c nodes and one l4-whole node.
clusters:
  - name: GPU Cluster
    supervisor: true
    vsan: true
    hosts:
      - {name: "esx{n:02}.example.com", count: 2, graphics: sharedDirect, devices: [L4]}
      - {name: esx03.example.com, devices: [{model: L4, passthrough: true}]}

vm_classes:
  - {name: best-effort-small, cpu_count: 2, memory_mb: 4096}
  - {name: best-effort-medium, cpu_count: 2, memory_mb: 8192}
  - {name: l4-12c, cpu_count: 8, memory_mb: 32768, memory_reservation: 100, vgpus: [nvidia_l4-12c]}
  - name: l4-whole
    cpu_count: 8
    memory_mb: 32768
    memory_reservation: 100
    directpath_devices: ["10de:27b8"]
    form: config_spec
  - {name: unbound, cpu_count: 2, memory_mb: 4096}

storage_policies: [vsan-r1]

networks: [VM Network]

namespaces:
  - name: ml
    vm_classes: [best-effort-small, best-effort-medium, l4-12c, l4-whole]
    storage_policies: [vsan-r1]
