---
- name: Begin the day
  hosts: localhost
  gather_facts: false
  roles:
    - role: gpuops.vsphere.gpu_shift
      gpu_shift_cluster: GPU Cluster
      gpu_shift_name: day
      gpu_shift_shifts:
        day:
          vm_pools:
            - {vms: "compute-*", keep_free: 10, keep_free_profile: nvidia_l4-3b}
            - {folder: Render, state: stopped}
