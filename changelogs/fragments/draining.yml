---
minor_changes:
  - >-
    esxi_gpu, host_maintenance, host_rollout_info - a Kubernetes node that has to stop for its host is cordoned and
    drained within its disruption budgets, and is Ready with its GPUs before the next batch starts. A GPU node of a
    Supervisor's cluster that cannot vMotion no longer blocks its host. See ``esxi_gpu_drain_nodes``.
  - esxi_gpu - ``esxi_gpu_before_batch`` and ``esxi_gpu_after_batch`` run your own tasks around each batch.
  - esxi_gpu, host_maintenance, host_rollout_info - the results list the VMs that vMotion moves, as ``migrations``.
breaking_changes:
  - >-
    esxi_gpu - with ``esxi_gpu_pinned_vms`` set to ``shutdown``, the nodes of the site's clusters are drained before
    they stop. The role now needs to reach those clusters, and refuses a pod that could never be evicted. Give a
    standalone cluster a ``kubeconfig_dest``, or set ``esxi_gpu_drain_nodes`` to ``false`` to stop nodes as before.
