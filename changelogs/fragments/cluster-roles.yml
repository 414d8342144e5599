---
minor_changes:
  - dpp_capacity - the new option ``new_nodes`` tells in ``fit`` whether the hosts have the GPUs for nodes of workload
    clusters.
  - tkg_cluster - ``node_changes`` have ``starts_nodes``, and a timeout says how many nodes are ready.
  - tkg_gpu_cluster - one task changes a cluster and waits for it, so the count of ready nodes is shown once. For a
    running count, repeat ``tkg_cluster_info`` with ``ready_nodes_seen``.
bugfixes:
  - tkg_gpu_cluster, gpu_shift - the slot check counts vGPU profiles that need the same GPUs together. Two pools that
    would each fit alone, but not both, are refused before the first write.
