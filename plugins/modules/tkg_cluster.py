#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: tkg_cluster
short_description: Create, scale, upgrade or delete a VKS cluster on a vSphere Supervisor
version_added: 0.1.0
description:
  - Manages a VKS cluster as a C(Cluster) object (v1beta2 or v1beta1) or as a C(TanzuKubernetesCluster) object (v1alpha3
    or v1alpha2), depending on what the Supervisor serves.
  - Before it changes anything, the module checks that the namespace has the VM classes and storage classes, that the VM
    class of a GPU pool has a GPU, and that the Kubernetes release is compatible and has the Ubuntu image that the pools
    need.
  - The module compares and writes only the settings that you declare. It keeps the pools that you do not list, and the
    settings that the Supervisor added.
  - The reported changes name the nodes that are replaced or removed.
  - In check mode, the Supervisor validates the request in a dry run.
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
      - As a safeguard, V(absent) is refused if the task has O(node_pools) but none of O(version), O(storage_class) and
        O(control_plane). To remove a pool, use O(node_pools[].state).
    type: str
    choices: [present, absent]
    default: present
  api:
    description:
      - The kind of object for a new cluster. V(cluster) creates a Cluster, and V(tkc) a TanzuKubernetesCluster. An
        existing cluster keeps its kind.
      - V(auto) creates a Cluster, unless the Supervisor has no ClusterClasses, as on vSphere 7.
      - A TanzuKubernetesCluster supports Kubernetes only up to 1.32, runs one OS on all nodes, and has no
        O(node_pools[].autoscale), O(node_pools[].max_surge) or O(node_pools[].max_unavailable).
    type: str
    choices: [auto, cluster, tkc]
    default: auto
  version:
    description:
      - The Kubernetes version in quotes, such as V("1.34") or V(v1.34.1), or the name of a release. Required to create
        the cluster.
      - The newest matching release is used. A cluster whose version already matches is not upgraded.
      - An upgrade can advance at most one minor version, and needs O(allow_node_replacement).
    type: raw
  storage_class:
    description:
      - The storage class for the nodes' disks. Required to create the cluster.
      - A new cluster also uses it as its default StorageClass.
    type: str
  cluster_class:
    description:
      - The ClusterClass for a new cluster. The default is the newest built-in class that supports O(version).
      - It is ignored for an existing cluster, because the Supervisor moves clusters to newer classes by itself.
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
        description:
          - The number of nodes, which is V(1), V(3) or V(5). A new cluster gets V(1) by default. The control plane can
            grow but not shrink.
        type: int
      vm_class:
        description: The VM class of the nodes. Required to create the cluster.
        type: str
      os_version:
        description: The Ubuntu version for the nodes, in quotes. Without it, they run the Supervisor's default, Photon.
        type: raw
        version_added: 0.3.0
  proxy:
    description:
      - The proxy through which the nodes pull images. Pods, including NVIDIA's driver, need their own proxy settings.
      - To remove the proxy, set both addresses to an empty string.
      - Anyone who can read the cluster object can read a user name and password in these addresses.
    type: dict
    version_added: 0.3.0
    suboptions:
      http:
        description:
          - The proxy address for HTTP, such as V(http://proxy.example.com:3128). If a new proxy has only one of the two
            addresses, that address is used for both HTTP and HTTPS.
        type: str
      https:
        description: The proxy address for HTTPS.
        type: str
      no_proxy:
        description:
          - The whole list of names, domains and networks that are reached directly.
          - Include the Supervisor's namespace, ingress and egress networks.
        type: raw
  trusted_cas:
    description: PEM files with certificates for the nodes to trust, such as a registry's CA. Existing CAs are kept.
    type: list
    elements: path
    version_added: 0.3.0
  variables:
    description:
      - Other variables of the ClusterClass, by name. A mapping is merged with the existing value, and V(null) removes a
        value.
      - A pool that overrides a variable keeps its own value.
      - The variables for VM classes, storage classes, volumes, labels and taints are refused, because they have their
        own options.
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
        description: V(absent) removes the pool. If the pool has nodes, this needs O(allow_scale_in).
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
          - The number of nodes when the pool is created. Use it for a pool that something else resizes later.
          - It cannot be combined with O(node_pools[].replicas). If you set neither, a new pool gets one node.
        type: int
      autoscale:
        description:
          - Limits for the Cluster Autoscaler, instead of a fixed size. You must install the autoscaler in the cluster.
          - Limits that let the pool shrink further than before need O(allow_scale_in).
        type: dict
        suboptions:
          min_replicas:
            description:
              - The minimum number of nodes, and the size of a new pool. Required unless C(enabled) is V(false).
            type: int
          max_replicas:
            description: The maximum number of nodes. Required unless C(enabled) is V(false).
            type: int
          enabled:
            description: V(false) stops autoscaling the pool. O(node_pools[].replicas) must then give its size.
            type: bool
            default: true
      max_surge:
        description:
          - How many extra nodes may run while nodes are replaced. The Supervisor's default is one, so a GPU pool needs
            one free GPU.
          - With V(0), an old node is removed first, and no free GPU is needed.
        type: int
      max_unavailable:
        description:
          - How many nodes may be unavailable while nodes are replaced. With O(node_pools[].max_surge=0), it is at least
            one.
        type: int
      gpu:
        description:
          - V(true) makes the nodes run Ubuntu, which NVIDIA's driver needs. The VM class must have a GPU.
          - For a new pool, the default is V(true) if the Supervisor shows an NVIDIA GPU in its VM class.
          - A new GPU pool also gets two 50Gi volumes, named C(containerd) and C(kubelet). It gets the taint
            C(nvidia.com/gpu=present:NoSchedule) too, unless that would leave no worker for other pods.
        type: bool
      os_version:
        description:
          - The Ubuntu version, in quotes. All GPU pools of a cluster must run the same version.
          - By default, a GPU pool that does not run Ubuntu yet gets the version of the other GPU pools.
          - The first GPU pool gets V("22.04"). If the release has no such image, it gets the release's newest Ubuntu.
        type: raw
      zone:
        description: The vSphere Zone of its nodes. Without one, the Supervisor chooses.
        type: str
        version_added: 0.3.0
      volumes:
        description:
          - Disks to add to each node. To change a volume, declare it under its existing name.
          - With an empty list, a new GPU pool does not get the default volumes.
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
          - Node taints to add or change. By default, the GPU Operator tolerates only C(nvidia.com/gpu).
          - With an empty list, a new GPU pool does not get the default taint.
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
      - Allow changes that replace nodes. These are changes to the version, a VM class, the storage class, the OS, a
        zone, volumes, labels, taints, O(proxy), O(trusted_cas) or O(variables).
      - A GPU pool needs one free GPU for the replacement, unless it has O(node_pools[].max_surge=0).
    type: bool
    default: false
  allow_scale_in:
    description: Allow a change that removes nodes.
    type: bool
    default: false
  wait:
    description: Wait until the cluster is ready or deleted, even if this run changed nothing.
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
  description: The changes that replace or remove nodes. A plan file lists them as outages.
  returned: success, and on failure once the options were accepted
  type: list
  elements: str
  version_added: 0.3.0
nodes_removed:
  description: The names of the nodes that are deleted with the cluster, if the account may list them.
  returned: success, with O(state=absent)
  type: list
  elements: str
  version_added: 0.3.0
needs:
  description: The options that you must set to allow the change, such as C(allow_scale_in).
  returned: when the task fails because they are not set
  type: list
  elements: str
  version_added: 0.3.0
cluster:
  description:
    - The cluster. In check mode, it is the planned cluster. V(null) with O(state=absent).
    - It has the keys of RV(gpuops.vsphere.tkg_cluster_info#module:clusters).
  returned: success
  type: dict
node_changes:
  description:
    - The pools that gain, lose or replace nodes in this run, sorted by name. Empty with O(state=absent).
    - C(starts_nodes) is true if the pool grows or its nodes are replaced. C(needs_spare_node) is true if a new node has
      to start before an old one is removed.
    - Pass this list to O(gpuops.vsphere.dpp_capacity#module:new_nodes) to check that the hosts have GPUs for the nodes.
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
      description:
        - V(namespace), V(vm_class), V(storage_class) or V(gpu). V(gpu) means that the named VM class has no GPU.
      type: str
    name:
      description: The name of what is missing.
      type: str
    message:
      description: What is missing, and how to create it.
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
