# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: tkg_cluster_info
short_description: List the workload clusters of a vSphere Namespace
version_added: 0.1.0
description:
  - Reports each cluster's version, pools and readiness.
  - Success also proves that the user can log in to the Supervisor and read in that namespace.
author: The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.kubernetes
  - gpuops.vsphere.attributes.read
options:
  namespace:
    description: The vSphere Namespace. Required unless O(supervisor.namespace) is given.
    type: str
  names:
    description: One cluster name or a list of them. By default all. A name that does not exist fails.
    type: raw
    aliases: [name]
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
    version:
      description: The Kubernetes version. For a planned one, the version as it was asked for.
      type: str
      sample: v1.34.1+vmware.1
    ready:
      description: Whether the control plane and every pool have the declared nodes, all ready and up to date.
      type: bool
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
          description: How many nodes it should have.
          type: int
        ready_replicas:
          description: How many are ready, or V(null) if that is not known.
          type: int
        gpu:
          description: Whether it is declared as a GPU pool, has the GPU taint, or has a VM class with an NVIDIA GPU.
          type: bool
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
      description: What is missing, and what creates it.
      type: str
"""

from ..module_utils._domain.plan import Plan
from ..module_utils._domain.text import selector
from ..module_utils._domain.tkg_cluster import vsphere_namespace
from ..module_utils._domain.tkg_status import observed_summary
from ..module_utils._kube.tkg_cluster import observe_all, read_vm_classes
from ..module_utils._kube_options import kubernetes_spec, open_supervisor
from ..module_utils._runner import Task, run


def plan(task: Task) -> Plan:
    namespace, names = vsphere_namespace(task.params), selector(task.params["names"], "names")
    kube, unmet = open_supervisor(task, namespace)
    if unmet:
        return Plan({"clusters": []}, unmet=unmet)
    catalog = read_vm_classes(kube, namespace)
    clusters = [observed_summary(item, catalog) for item in observe_all(kube, catalog, namespace, names)]
    return Plan({"clusters": clusters}, unmet=[])


def main() -> None:
    run(kubernetes_spec(namespace={"type": "str"}, names={"type": "raw", "aliases": ["name"]}), plan, "clusters")


if __name__ == "__main__":
    main()
