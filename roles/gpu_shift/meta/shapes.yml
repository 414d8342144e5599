---
# What is inside the variables. plugins/plugin_utils/_site_file/shapes.py explains the keys.
gpu_shift_shifts:
  values:
    options:
      vm_pools:
        type: list
        elements: dict
        description: The VM pools. Each takes the options of gpu_vm_pool, without the connection.
        module: gpu_vm_pool
        without: [hostname, username, password, port, validate_certs, ca_path, proxy_host, proxy_port]
      node_pools:
        type: list
        elements: dict
        description: The node pools, which have to exist.
        module: tkg_cluster
        only: [namespace, supervisor, wait, timeout]
        options:
          workload_cluster: {type: str, description: The VKS cluster that has the pool.}
          name: {type: str, description: The name of the pool.}
          replicas: {type: int, description: The number of nodes during this shift.}
