---
# yaml-language-server: $schema=../schemas/site.json
# Desktops by day, compute by night:
#
#   ansible-playbook gpuops.vsphere.shift -e @shifts.yml -e gpu_shift_name=day --check    # see the plan
#   ansible-playbook gpuops.vsphere.shift -e @shifts.yml -e gpu_shift_name=day
#
# Run the current shift every few minutes to keep capacity free for desktops as people log on and off.
# A pool that a shift does not list stays as it is. These variables can also go into the site file.

gpuops_vsphere_cluster: GPU Cluster

gpu_shift_shifts:
  day:
    vm_pools:  # gpu_vm_pool
      # Compute VMs may run as long as six more desktops could start.
      - {vms: ["compute-*"], keep_free: 6, keep_free_profile: nvidia_l4-3b}
      - {folder: Render, state: stopped}
    node_pools:  # Declare these with initial_replicas in the site file, so that it leaves their size to the shifts.
      - {namespace: ml, workload_cluster: training, name: gpu, replicas: 1}
  night:
    vm_pools:
      # Pools fill in this order. Give pools that share GPUs the same keep_free, or one uses what the other keeps free.
      - {folder: Render, keep_free: 2, keep_free_profile: nvidia_l4-3b}
      # New nodes can use only the GPUs that are free after the shift stops VMs. This limit frees those GPUs.
      - {vms: ["compute-*"], max_running: 2, keep_free: 2, keep_free_profile: nvidia_l4-3b}
    node_pools:
      - {namespace: ml, workload_cluster: training, name: gpu, replicas: 2}
