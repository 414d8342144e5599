---
# Four GPU hosts as they are after the host driver was installed, and a desktop host that is already in use.
datacenters:
  - name: Lab
    datastores: [vsanDatastore]
    clusters:
      - name: GPU Cluster
        supervisor: true
        drs: fullyAutomated
        image: true
        vsan: true
        host_defaults:
          graphics: shared
          devices:
            # Percent for each hour, while a VM runs on the card.
            - {model: L4, count: 2, load: [35, 80, 95, 90, 20, 70]}
            - ConnectX-6 Dx
          vms:
            - "app-{host}"
        hosts:
          # These two apply passthrough and graphics changes at once.
          - {name: "esx{n:02}.example.com", count: 2, live: true}
          # These two need a reboot.
          - {name: "esx{n:02}.example.com", count: 2, start: 3, live: false}
      - name: VDI Cluster
        hosts:
          - name: vdi01.example.com
            graphics: sharedDirect
            # Nobody is at this desktop.
            devices: [{model: L4, load: [0.4]}]
            vms:
              - {name: desktop-1, vgpus: [nvidia_l4-3b]}

profiles:
  - {name: L4 12C, vgpu: nvidia_l4-12c, description: Half an L4 for compute}
  - {name: L4 4Q, vgpu: nvidia_l4-4q}
  - {name: "NEW --> NVIDIA L4-3B profile", vgpu: nvidia_l4-3b}

vm_classes:
  - {name: best-effort-small, cpu_count: 2, memory_mb: 4096}
  - {name: best-effort-medium, cpu_count: 2, memory_mb: 8192}

storage_policies: [vsan-r1]

networks: [VM Network]

libraries:
  - {name: Kubernetes releases, url: "https://content.example.com/lib.json"}

feeds:
  - {url: "https://content.example.com/lib.json", items: [ubuntu-2204-amd64]}

depots:
  - url: https://depot.example.com/nvidia/host-driver.zip
    components:
      - {name: NVD-AIE-800, version: 550.54.10-1OEM.800.1.0.20613240}
  # The next branch, for the runbooks.
  - url: https://depot.example.com/nvidia/595/host-driver.zip
    components:
      - {name: NVD-AIE-800, version: 595.58.02-1OEM.800.1.0.20613240}
  - url: https://depot.example.com/nvidia/595/management-daemon.zip
    components:
      - {name: nvd-gpu-mgmt-daemon, version: 595.58.02-0.0.0000}
