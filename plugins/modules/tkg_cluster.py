#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: tkg_cluster
short_description: Create, scale, upgrade or delete a workload cluster on a vSphere Supervisor
version_added: 0.1.0
description:
  - Manages a C(Cluster) in version v1beta2 or v1beta1, or a C(TanzuKubernetesCluster) in version v1alpha3 or v1alpha2,
    by what the Supervisor serves.
  - Before it writes, it checks that the VM classes and storage classes are in the namespace, that the class of a GPU
    pool has a GPU, and that the release is compatible and has the Ubuntu image that the pools need.
  - Compares and writes only what is declared. Pools that are not listed, and whatever the Supervisor added, stay.
  - Its changes name the nodes that are replaced or removed.
  - In check mode the Supervisor judges the request in a dry run.
author: The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.kubernetes
  - gpuops.vsphere.attributes
options:
  name:
    description: The name of the cluster.
    type: str
    required: true
  namespace:
    description: The vSphere Namespace. Required unless O(supervisor.namespace) is given.
    type: str
  state:
    description:
      - V(absent) deletes the cluster with its nodes and volumes.
      - It is refused beside O(node_pools) alone, which reads like the job of O(node_pools[].state).
    type: str
    choices: [present, absent]
    default: present
  api:
    description:
      - The kind of a new cluster. V(auto) is a Cluster, and a TanzuKubernetesCluster (V(tkc)) only where there are no
        ClusterClasses, as on vSphere 7. A cluster that exists keeps its kind.
      - A TanzuKubernetesCluster ends at Kubernetes 1.32, runs one OS on all nodes, and has no
        O(node_pools[].autoscale), O(node_pools[].max_surge) or O(node_pools[].max_unavailable).
    type: str
    choices: [auto, cluster, tkc]
    default: auto
  version:
    description:
      - The Kubernetes version in quotes, such as V("1.34") or V(v1.34.1), or the name of a release. Required to create.
      - The newest release that matches is used, and a cluster that matches is left alone.
      - A later version, at most one minor ahead, needs O(allow_node_replacement).
    type: raw
  storage_class:
    description:
      - The storage class for the nodes' disks. Required to create, and then also the default inside the cluster.
    type: str
  cluster_class:
    description:
      - The ClusterClass for a new cluster. By default the newest built-in one that supports O(version).
      - Ignored afterwards, because the Supervisor moves clusters to newer classes by itself.
    type: str
  pod_cidr:
    description: The pod network. A new cluster gets V(192.168.0.0/16) by default. It cannot be changed.
    type: str
  service_cidr:
    description: The service network. A new cluster gets V(10.96.0.0/12) by default. It cannot be changed.
    type: str
  control_plane:
    description: The control plane nodes.
    type: dict
    suboptions:
      replicas:
        description: V(1), V(3) or V(5). A new cluster gets V(1) by default. It can only grow.
        type: int
      vm_class:
        description: Their VM class. Required to create.
        type: str
      os_version:
        description: Runs them on this Ubuntu version, given in quotes. The Supervisor's default is Photon.
        type: raw
        version_added: 0.3.0
  proxy:
    description:
      - The proxy through which the nodes pull images. Pods, NVIDIA's driver among them, need their own.
      - An empty text for both addresses removes it. Whoever may read the cluster can read a login in an address.
    type: dict
    version_added: 0.3.0
    suboptions:
      http:
        description: Its address for HTTP, such as V(http://proxy.example.com:3128). A new proxy needs only one.
        type: str
      https:
        description: Its address for HTTPS.
        type: str
      no_proxy:
        description:
          - The whole list of names, domains and networks that are reached directly.
          - Include the Supervisor's namespace, ingress and egress networks.
        type: raw
  trusted_cas:
    description: PEM files with certificates for the nodes to trust, such as a registry's CA. Other CAs stay.
    type: list
    elements: path
    version_added: 0.3.0
  variables:
    description:
      - Further variables of the ClusterClass, by name. Mappings are merged with what is there, and V(null) unsets.
      - A pool that overrides a variable keeps its own. Those for classes, volumes, labels and taints are refused.
    type: dict
    version_added: 0.3.0
  node_pools:
    description: Worker pools to add, change or remove.
    type: list
    elements: dict
    suboptions:
      name:
        description: The name of the pool.
        type: str
        required: true
      state:
        description: V(absent) removes the pool. That needs O(allow_scale_in) unless it has no node.
        type: str
        choices: [present, absent]
        default: present
      vm_class:
        description: The VM class of its nodes. Required for a new pool.
        type: str
      replicas:
        description: The number of nodes, enforced on every run.
        type: int
      initial_replicas:
        description:
          - The number of nodes when the pool is created, for a pool that something else resizes later.
          - Excludes O(node_pools[].replicas). With neither, a new pool gets one node.
        type: int
      autoscale:
        description:
          - Limits for the Cluster Autoscaler, instead of a size. The autoscaler must be installed in the cluster.
          - Limits that let the pool shrink further than before need O(allow_scale_in).
        type: dict
        suboptions:
          min_replicas:
            description: The fewest nodes, and the size of a new pool. Required while enabled.
            type: int
          max_replicas:
            description: The most nodes. Required while enabled.
            type: int
          enabled:
            description: V(false), together with O(node_pools[].replicas), takes the pool back from the autoscaler.
            type: bool
            default: true
      max_surge:
        description:
          - How many extra nodes may run while nodes are replaced. The Supervisor's default is one, which needs a free
            GPU.
          - V(0) removes an old node first, and so needs none.
        type: int
      max_unavailable:
        description: How many nodes may be missing meanwhile. With O(node_pools[].max_surge=0) it becomes at least one.
        type: int
      gpu:
        description:
          - V(true) makes the nodes run Ubuntu, which NVIDIA's driver needs. The VM class must have a GPU.
          - It is the default for a new pool whose VM class shows an NVIDIA GPU.
          - A new pool also gets 50Gi volumes named C(containerd) and C(kubelet), and the taint
            C(nvidia.com/gpu=present:NoSchedule) unless that would leave no worker for other pods.
        type: bool
      os_version:
        description:
          - The Ubuntu version, in quotes.
          - A GPU pool that is not yet on Ubuntu gets that of the other GPU pools, which must all have the same.
          - The first gets V("22.04"), or the newest one if the release lacks that.
        type: raw
      zone:
        description: The vSphere Zone of its nodes. Without one, the Supervisor chooses.
        type: str
        version_added: 0.3.0
      volumes:
        description:
          - Disks to add to each node, or to change by name.
          - An empty list gives a new GPU pool no default volumes.
        type: list
        elements: dict
        suboptions:
          name:
            description: The name of the volume.
            type: str
            required: true
          mount_path:
            description: Where it is mounted.
            type: str
            required: true
          capacity:
            description: Its size with a unit, such as V(100Gi).
            type: str
            required: true
          storage_class:
            description: Its storage class. A new volume gets the cluster's by default.
            type: str
      labels:
        description: Node labels to add or change.
        type: dict
      taints:
        description:
          - Node taints to add or change. The GPU Operator tolerates only C(nvidia.com/gpu) unless told otherwise.
          - An empty list gives a new GPU pool no default taint.
        type: list
        elements: dict
        suboptions:
          key:
            description: The key of the taint.
            type: str
            required: true
          value:
            description: Its value, as text.
            type: raw
          effect:
            description: Its effect.
            type: str
            choices: [NoSchedule, PreferNoSchedule, NoExecute]
            default: NoSchedule
  allow_node_replacement:
    description:
      - Allow a change that replaces nodes, which is one of version, VM class, storage class, OS, zone, volumes,
        labels or taints, and of O(proxy), O(trusted_cas) or O(variables).
      - A GPU pool needs one free GPU for that, unless it has O(node_pools[].max_surge=0).
    type: bool
    default: false
  allow_scale_in:
    description: Allow a change that removes nodes.
    type: bool
    default: false
  wait:
    description: Wait until the cluster is ready, or gone, even if this run changed nothing.
    type: bool
    default: true
  timeout:
    description: How many seconds to wait.
    type: int
    default: 1800
seealso:
  - module: gpuops.vsphere.tkg_cluster_info
  - module: gpuops.vsphere.gpu_operator
"""

EXAMPLES = r"""
- name: Create a cluster with a GPU pool
  gpuops.vsphere.tkg_cluster:
    supervisor: {cluster: GPU Cluster}
    namespace: ml
    name: training
    version: "1.34"
    storage_class: vsan-r1
    control_plane: {replicas: 3, vm_class: best-effort-medium}
    node_pools:
      - {name: system, vm_class: best-effort-medium, replicas: 2}
      - {name: gpu, vm_class: l4-12c, gpu: true, initial_replicas: 2}

- name: Shrink the GPU pool and leave the rest alone
  gpuops.vsphere.tkg_cluster:
    supervisor: {cluster: GPU Cluster}
    namespace: ml
    name: training
    node_pools:
      - {name: gpu, replicas: 1}
    allow_scale_in: true

- name: Upgrade by one minor version, although no GPU is free
  gpuops.vsphere.tkg_cluster:
    supervisor: {cluster: GPU Cluster}
    namespace: ml
    name: training
    version: "1.35"
    node_pools:
      - {name: gpu, max_surge: 0}
    allow_node_replacement: true

- name: Delete the cluster
  gpuops.vsphere.tkg_cluster:
    supervisor: {cluster: GPU Cluster}
    namespace: ml
    name: training
    state: absent
"""

RETURN = r"""
disruptions:
  description: Those of the changes that replace or remove nodes. A plan file lists them among its outages.
  returned: success, and on failure once the options were accepted
  type: list
  elements: str
  version_added: 0.3.0
nodes_removed:
  description: The names of the nodes that go with the cluster, as far as the Supervisor shows them.
  returned: success, with O(state=absent)
  type: list
  elements: str
  version_added: 0.3.0
needs:
  description: The options that the change needs and the task lacks, such as C(allow_scale_in).
  returned: when the task fails for lack of them
  type: list
  elements: str
  version_added: 0.3.0
cluster:
  description:
    - The cluster, as planned in check mode. V(null) with O(state=absent).
    - It has the keys of RV(gpuops.vsphere.tkg_cluster_info#module:clusters).
  returned: success
  type: dict
node_changes:
  description:
    - The pools that gain, lose or replace nodes in this run, by name. Empty with O(state=absent).
    - C(starts_nodes) says that the pool grows or is replaced. C(needs_spare_node) says that a new node has to
      start before an old one goes.
    - O(gpuops.vsphere.dpp_capacity#module:new_nodes) tells whether the hosts have the GPUs for them.
  returned: success
  type: list
  elements: dict
  sample:
    - {pool: gpu, vm_class_before: l4-12c, vm_class: l4-12c, os: ubuntu, zone: null, nodes_before: 2, nodes: 3,
       replaced: false, starts_nodes: true, needs_spare_node: false}
unmet:
  description: Missing prerequisites that another module could create. Outside check mode they fail the task.
  returned: success, and on failure because of them
  type: list
  elements: dict
  contains:
    kind:
      description: One of V(namespace), V(vm_class), V(storage_class) and V(gpu), a GPU in the VM class of that name.
      type: str
    name:
      description: The name of what is missing.
      type: str
    message:
      description: What is missing, and what creates it.
      type: str
"""

from ..module_utils._core.documents import Json, is_terminating
from ..module_utils._core.io.files import read_ca
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step
from ..module_utils._core.text import whole_number
from ..module_utils._kube.io.client import Kube
from ..module_utils._kube_login.io.options import kubernetes_spec, open_supervisor
from ..module_utils._tkg.change import deletion_lines, diff_view, plan_cluster, refuse_wrapped
from ..module_utils._tkg.cluster import WantedCluster, wanted_cluster
from ..module_utils._tkg.io import cluster as clusters
from ..module_utils._tkg.io.catalog import read_catalog
from ..module_utils._tkg.io.discovery import api_of, discover
from ..module_utils._tkg.status import node_changes, observed_summary, refuse_second_upgrade, summary
from ..module_utils._tkg.tkc import topology_of

STATE = {"type": "str", "choices": ["present", "absent"], "default": "present"}
VOLUME = {
    "name": {"type": "str", "required": True},
    "mount_path": {"type": "str", "required": True},
    "capacity": {"type": "str", "required": True},
    "storage_class": {"type": "str"},
}
TAINT = {
    "key": {"type": "str", "required": True, "no_log": False},
    "value": {"type": "raw"},
    "effect": {"type": "str", "choices": ["NoSchedule", "PreferNoSchedule", "NoExecute"], "default": "NoSchedule"},
}
AUTOSCALE = {
    "min_replicas": {"type": "int"},
    "max_replicas": {"type": "int"},
    "enabled": {"type": "bool", "default": True},
}
POOL = {
    "name": {"type": "str", "required": True},
    "state": STATE,
    "vm_class": {"type": "str"},
    "replicas": {"type": "int"},
    "initial_replicas": {"type": "int"},
    "autoscale": {"type": "dict", "options": AUTOSCALE},
    "max_surge": {"type": "int"},
    "max_unavailable": {"type": "int"},
    "gpu": {"type": "bool"},
    "os_version": {"type": "raw"},
    "zone": {"type": "str"},
    "volumes": {"type": "list", "elements": "dict", "options": VOLUME},
    "labels": {"type": "dict"},
    "taints": {"type": "list", "elements": "dict", "options": TAINT},
}
CONTROL_PLANE = {"replicas": {"type": "int"}, "vm_class": {"type": "str"}, "os_version": {"type": "raw"}}
PROXY = {"http": {"type": "str"}, "https": {"type": "str"}, "no_proxy": {"type": "raw"}}
NO_CLUSTER: Json = {"cluster": None, "node_changes": []}


def make_plan(task: Task) -> Plan:
    task.about.setdefault("disruptions", [])
    ca_paths = task.params["trusted_cas"] if task.params["state"] == "present" else None
    wanted = wanted_cluster(task.params, {path: read_ca(path.strip(), "trusted_cas") for path in ca_paths or ()})
    seconds = whole_number(task.params["timeout"], "timeout", 1)
    timeout = seconds if task.params["wait"] else None
    kube, no_namespace = open_supervisor(task, wanted.namespace)
    if not wanted.present:
        return (
            Plan({**NO_CLUSTER, "nodes_removed": []}, unmet=[])
            if no_namespace
            else plan_absent(task, kube, wanted, timeout)
        )

    api = api_of(kube, discover(kube), wanted, namespace_exists=not no_namespace)
    catalog = read_catalog(kube, api, wanted, namespace_exists=not no_namespace)
    observed = None if no_namespace else clusters.observe(kube, api, wanted)
    nodes = clusters.read_nodes(kube, api, wanted, observed) if observed else None
    change = plan_cluster(observed.cluster if observed else None, wanted, catalog, nodes)
    if observed:
        refuse_second_upgrade(observed, change, wanted.title)
    unmet = [*no_namespace, *change.unmet]
    if task.check_mode and change.lines and not unmet:
        clusters.write_cluster(kube, api, catalog, wanted, dry_run=True)
    gpu_pools = [pool.name for pool in wanted.pools if pool.gpu]
    topology = change.target if change.lines else change.current or change.target
    write = Step(
        change.lines, lambda: clusters.write_cluster(kube, api, catalog, wanted), disruptions=change.disruptions
    )

    def confirm() -> Json:
        confirmed = clusters.confirm_cluster(kube, api, catalog, wanted, timeout, change)
        return {"cluster": observed_summary(confirmed, catalog, gpu_pools)}

    return Plan(
        result={
            "cluster": summary(wanted.name, wanted.namespace, topology, observed, catalog, gpu_pools),
            "node_changes": node_changes(change, observed, catalog),
        },
        steps=[write] if change.lines else [],
        before=diff_view(change.current),
        after=diff_view(change.target),
        confirm=confirm,
        always_confirm=timeout is not None,
        warnings=change.warnings,
        unmet=unmet,
    )


def plan_absent(task: Task, kube: Kube, wanted: WantedCluster, timeout: int | None) -> Plan:
    api = api_of(kube, discover(kube), wanted, namespace_exists=True)
    observed = clusters.observe(kube, api, wanted)
    steps, names = [], []
    if observed and not is_terminating(observed.cluster):
        refuse_wrapped(observed.cluster, wanted)
        if task.check_mode:
            clusters.delete_cluster(kube, api, wanted, dry_run=True)
        nodes = clusters.read_nodes(kube, api, wanted, observed)
        names = [name for of_pool in nodes.values() for name in of_pool]
        lines = deletion_lines(observed.cluster, wanted, nodes)
        steps = [Step(lines, lambda: clusters.delete_cluster(kube, api, wanted), disruptions=lines)]

    def confirm() -> Json:
        clusters.confirm_deletion(kube, api, wanted, timeout)
        return {}

    before = diff_view(topology_of(observed.cluster) if observed else None)
    result = {**NO_CLUSTER, "nodes_removed": names}
    return Plan(result, steps, before, {}, confirm, always_confirm=observed is not None, unmet=[])


def main() -> None:
    spec = kubernetes_spec(
        name={"type": "str", "required": True},
        namespace={"type": "str"},
        state=STATE,
        api={"type": "str", "choices": ["auto", "cluster", "tkc"], "default": "auto"},
        version={"type": "raw"},
        storage_class={"type": "str"},
        cluster_class={"type": "str"},
        pod_cidr={"type": "str"},
        service_cidr={"type": "str"},
        control_plane={"type": "dict", "options": CONTROL_PLANE},
        proxy={"type": "dict", "options": PROXY},
        trusted_cas={"type": "list", "elements": "path"},
        variables={"type": "dict"},
        node_pools={
            "type": "list",
            "elements": "dict",
            "options": POOL,
            "mutually_exclusive": [("replicas", "initial_replicas")],
        },
        allow_node_replacement={"type": "bool", "default": False},
        allow_scale_in={"type": "bool", "default": False},
        wait={"type": "bool", "default": True},
        timeout={"type": "int", "default": 1800},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
