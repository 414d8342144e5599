---
# Three L4s, one of them in use by a desktop.
clusters:
  - name: GPU Cluster
    hosts:
      - name: esx01.example.com
        graphics: sharedDirect
        assignment_policy: consolidation
        devices: [{model: L4, count: 3}]
        vms:
          - {name: desktop-1, vgpus: [nvidia_l4-3b]}
          - {name: "render-{n}", count: 2, folder: Render, vgpus: [nvidia_l4-24q]}
          - {name: "compute-{n}", count: 6, vgpus: [nvidia_l4-12c], power_state: poweredOff}
