#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: tkg_cluster_info
short_description: List the VKS clusters of a vSphere Namespace
version_added: 0.1.0
description:
  - Reports each cluster's version, pools and readiness, whether it is a Cluster or a TanzuKubernetesCluster.
  - Success also proves that the user can log in to the Supervisor and read in that namespace.
author: The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.kubernetes
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
options:
  namespace:
    description: The vSphere Namespace. Required unless O(supervisor.namespace) is given.
    type: str
  names:
    description:
      - One cluster name or a list of them. By default, all clusters are listed. The task fails if a name does not
        exist.
    type: raw
    aliases: [name]
  wait:
    description:
      - Wait until the clusters are ready. Check mode does not wait.
      - A cluster that is being deleted fails the task if it is among O(names), and is otherwise not waited for.
    type: bool
    default: false
  ready_nodes_seen:
    description:
      - Ends the wait early, once RV(clusters[].ready_nodes) differs from this number by a tenth of the nodes or more.
      - To show progress, call the module repeatedly and pass it the number of ready nodes from the previous call.
    type: int
  timeout:
    description: How many seconds to wait. A task that times out still returns RV(clusters).
    type: int
    default: 1800
seealso:
  - module: gpuops.vsphere.tkg_cluster
"""

EXAMPLES = r"""
- name: Find the clusters that are not ready
  gpuops.vsphere.tkg_cluster_info:
    supervisor: {cluster: GPU Cluster}
    namespace: ml
    query: "[?!ready].name"
  register: unready
"""

RETURN = r"""
clusters:
  description: The clusters, sorted by name.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The name of the cluster.
      type: str
    namespace:
      description: Its vSphere Namespace.
      type: str
    api_version:
      description: V(v1beta2) or V(v1beta1) for a Cluster, V(v1alpha3) or V(v1alpha2) for a TanzuKubernetesCluster.
      type: str
    version:
      description: The Kubernetes version, or the release of a TanzuKubernetesCluster.
      type: str
      sample: v1.34.1+vmware.1
    ready:
      description: Whether the control plane and every pool have the declared nodes, all ready and up to date.
      type: bool
    waiting_for:
      description: Why it is not ready, or V(null) if it is.
      type: str
      sample: pool gpu has 1 of 2 nodes ready
    nodes:
      description: How many nodes it should have, with those of the control plane.
      type: int
    ready_nodes:
      description: How many of them are ready and not due for replacement, or V(null) if that is not known.
      type: int
    endpoint:
      description: Host and port of its API server, or V(null) while it has none.
      type: str
    storage_class:
      description: The storage class of its nodes.
      type: str
    control_plane:
      description: Its C(vm_class), C(replicas) and C(ready_replicas).
      type: dict
    node_pools:
      description: The pools, sorted by name.
      type: list
      elements: dict
      contains:
        name:
          description: The name of the pool.
          type: str
        vm_class:
          description: The VM class of its nodes.
          type: str
        replicas:
          description: How many nodes it should have. For an autoscaled pool, the size that it has been given.
          type: int
        ready_replicas:
          description: How many are ready, or V(null) if that is not known.
          type: int
        gpu:
          description: Whether it is declared as a GPU pool, has the GPU taint, or has a VM class with an NVIDIA GPU.
          type: bool
        gpus_per_node:
          description: The vGPUs and whole NVIDIA GPUs of its VM class, or V(null) if that is not known.
          type: int
          version_added: 0.2.0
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
      description: Always V(namespace).
      type: str
    name:
      description: The name of what is missing.
      type: str
    message:
      description: What is missing, and how to create it.
      type: str
"""

from ..module_utils._core.documents import Json
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._core.text import optional_number, selector, whole_number
from ..module_utils._kube_login.io.options import kubernetes_spec, open_supervisor
from ..module_utils._tkg.catalog import Catalog
from ..module_utils._tkg.cluster import vsphere_namespace
from ..module_utils._tkg.io.catalog import read_vm_classes
from ..module_utils._tkg.io.cluster import observe_all, wait_for_progress
from ..module_utils._tkg.io.discovery import discover
from ..module_utils._tkg.status import observed_summary


def make_plan(task: Task) -> Plan:
    namespace, names = vsphere_namespace(task.params), selector(task.params["names"], "names")
    seen = optional_number(task.params["ready_nodes_seen"], "ready_nodes_seen")
    timeout = whole_number(task.params["timeout"], "timeout", 1)
    kube, unmet = open_supervisor(task, namespace)
    if unmet:
        return Plan({"clusters": []}, unmet=unmet)
    served, catalog = discover(kube), Catalog("", vm_class_gpus=read_vm_classes(kube, namespace))

    def read() -> list[Json]:
        return [observed_summary(item, catalog) for item in observe_all(kube, served, namespace, names)]

    waits = task.params["wait"] and not task.check_mode
    clusters = wait_for_progress(read, namespace, names is not None, seen, timeout) if waits else read()
    return Plan({"clusters": clusters}, unmet=[])


def main() -> None:
    spec = kubernetes_spec(
        namespace={"type": "str"},
        names={"type": "raw", "aliases": ["name"]},
        wait={"type": "bool", "default": False},
        ready_nodes_seen={"type": "int"},
        timeout={"type": "int", "default": 1800},
    )
    run(spec, make_plan, "clusters")


if __name__ == "__main__":
    main()
