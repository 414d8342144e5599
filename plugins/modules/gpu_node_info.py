#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_node_info
short_description: List the GPUs that the nodes of a Kubernetes cluster offer
version_added: 0.1.0
description:
  - Reports every node that offers an NVIDIA GPU, with how many are in use.
  - A node that is labelled as having NVIDIA hardware but offers nothing, for example because its driver failed, is
    listed with no GPUs.
author: The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.kubernetes
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
options:
  names:
    description:
      - One node name or a list of them. By default, all GPU nodes are listed. The task fails if a name is not a GPU
        node.
    type: raw
seealso:
  - module: gpuops.vsphere.gpu_validate
"""

EXAMPLES = r"""
- name: Find the nodes with a free GPU
  gpuops.vsphere.gpu_node_info:
    supervisor: {cluster: GPU Cluster, namespace: ml, workload_cluster: training}
    query: "[?gpus > gpus_used].name"
  register: free
"""

RETURN = r"""
nodes:
  description:
    - The GPU nodes, sorted by name. A value is V(null) if the GPU Operator has not set the node label that it comes
      from.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The name of the node.
      type: str
    ready:
      description: Whether the node is Ready.
      type: bool
    schedulable:
      description: V(false) if it is cordoned or being removed.
      type: bool
    excluded_by:
      description: The label that keeps the GPU Operator from offering the node's GPUs, or V(null).
      type: str
      sample: nvidia.com/gpu.deploy.operands=false
    gpus:
      description: How many GPUs it offers, MIG slices and time slices included.
      type: int
    gpus_used:
      description: How many of those GPUs are allocated to pods.
      type: int
    resources:
      description: The GPUs by resource name.
      type: dict
      sample: {nvidia.com/gpu: 1}
    product:
      description: The GPU model or vGPU profile.
      type: str
    memory_mb:
      description: The memory of one GPU, in MiB.
      type: int
    driver_version:
      description: The version of the running driver.
      type: str
    cuda_version:
      description: The CUDA version that this driver came with.
      type: str
    os_image:
      description: The operating system of the node.
      type: str
query_result:
  description: The answer to O(query), or V(null) without one.
  returned: success
  type: raw
unmet:
  description: Missing prerequisites that another module could create. Outside check mode they fail the task.
  returned: success, and on failure because of them
  type: list
  elements: dict
  contains:
    kind:
      description: V(namespace) or V(cluster).
      type: str
    name:
      description: The name of what is missing.
      type: str
    message:
      description: What is missing, and how to create it.
      type: str
"""

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._core.text import selector
from ..module_utils._kube.gpu_node import node_summary, select_nodes
from ..module_utils._kube.io.gpu_node import read_gpu_nodes
from ..module_utils._kube_login.io.options import kubernetes_spec, open_cluster


def make_plan(task: Task) -> Plan:
    names = selector(task.params["names"], "names")
    reached = open_cluster(task)
    nodes = select_nodes(read_gpu_nodes(reached.kube), names) if reached.kube else []
    return Plan({"nodes": [node_summary(node) for node in nodes]}, unmet=reached.unmet)


def main() -> None:
    run(kubernetes_spec(names={"type": "raw"}), make_plan, "nodes")


if __name__ == "__main__":
    main()
