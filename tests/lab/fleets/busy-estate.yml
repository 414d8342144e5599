---
# An estate that is already in use: three clusters of mixed cards, running VMs, and classes and namespaces made by hand.
settings: {vgpu.hotmigrate.enabled: true}

datacenters:
  - name: DC1
    datastores: [vsanDatastore]
    clusters:
      - name: AI
        supervisor: true
        image: true
        ha: true
        vsan: {resync_polls: 3}
        drs_options: {PassthroughDrsAutomation: "1"}
        host_defaults:
          graphics: sharedDirect
          driver: "570.148.06"
          live: false
          devices: [{model: L40S, count: 2}]
          vms: ["app-{host}"]
        hosts:
          - name: ai01.example.com
            vms:
              - {name: fraud-1, vgpus: [nvidia_l40s-24c]}
              - {name: nlp-dev, vgpus: [nvidia_l40s-12c]}
          - name: ai02.example.com
            vms:
              - {name: nlp-dev2, vgpus: [nvidia_l40s-12c]}
              - {name: cv-dev, vgpus: [nvidia_l40s-8c]}
              - {name: old-exp, power_state: poweredOff, vgpus: [nvidia_l40s-24c]}
          - name: ai03.example.com
            vms:
              - {name: nlp-dev3, vgpus: [nvidia_l40s-12c]}
              - {name: lost-exp, connection_state: orphaned, vgpus: [nvidia_l40s-12c]}
          - {name: ai04.example.com, assignment_policy: consolidation}
          - {name: ai05.example.com, connection_state: disconnected}
          - name: h01.example.com
            devices: [{model: H100, count: 2}, {model: ConnectX-7, passthrough: true, label: rdma}]
            vms:
              - app-h01
              - name: llm-gpu-x7k2p
                managed_by: com.vmware.vcenter.wcp
                vgpus: [nvidia_h100-40c]
                directpath_devices: [{device: "15b3:1021", label: rdma}]
                extra_config: {maintenance.vm.evacuation.poweroff: "true"}
          - name: h02.example.com
            devices: [{model: H100, count: 2, passthrough: true}, {model: ConnectX-7, passthrough: true, label: rdma}]
            vms:
              - app-h02
              - {name: simulation, directpath_devices: ["10de:2331"]}
      - name: Research
        host_defaults: {graphics: sharedDirect, driver: "570.148.06", live: false}
        hosts:
          - {name: a01.example.com, devices: [{model: A100-80, count: 2, mig: true}]}
          - name: a02.example.com
            devices: [{model: A100-80, count: 2, passthrough: true}]
            vms: [{name: trainer, directpath_devices: ["10de:20b5"]}]
      - name: VDI
        image: true
        drs_options: {PassthroughDrsAutomation: "1"}
        host_defaults:
          graphics: sharedDirect
          driver: "570.148.06"
          live: false
          assignment_policy: consolidation
          devices: [L40S]
        hosts:
          - name: "vdi{n:02}.example.com"
            count: 3
            vms: [{name: "desk-{host}-{n}", count: 6, vgpus: [nvidia_l40s-4q]}]

vm_classes:
  - {name: best-effort-small, cpu_count: 2, memory_mb: 4096}
  - {name: best-effort-medium, cpu_count: 2, memory_mb: 8192}
  - {name: l40s-24c, cpu_count: 8, memory_mb: 65536, vgpus: [nvidia_l40s-24c], form: config_spec}
  - {name: h100-whole, cpu_count: 16, memory_mb: 131072, directpath_devices: ["10de:2331"]}
  - {name: old-t4, cpu_count: 4, memory_mb: 16384, vgpus: [grid_t4-16c]}

namespaces:
  - name: ml
    vm_classes: [best-effort-small, best-effort-medium, l40s-24c, h100-whole]
    storage_policies: [vsan-r1]
  - {name: legacy, vm_classes: [best-effort-small, old-t4], storage_policies: [vsan-r1]}

storage_policies: [vsan-r1]

networks: [VM Network]

depots:
  - url: https://depot.example.com/nvidia/580.zip
    components:
      - {name: NVD-AIE-800, version: 580.65.05-1OEM.800.1.0.20613240}
      - {name: nvd-gpu-mgmt-daemon, version: 580.65.05-0.0.0000}
  - url: https://depot.example.com/nvidia/550.zip
    components:
      - {name: NVD-AIE-800, version: 550.54.10-1OEM.800.1.0.20613240}
      - {name: nvd-gpu-mgmt-daemon, version: 550.54.10-0.0.0000}
