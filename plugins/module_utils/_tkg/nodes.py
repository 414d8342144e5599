"""The nodes that a change to a cluster replaces or removes, by name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .._core.documents import Json, dig, is_terminating, label, name_of
from .._core.text import counted, natural_key
from .topology import Pool, Topology

POOL_LABEL = "topology.cluster.x-k8s.io/deployment-name"
TKC_POOL_LABEL = "run.tanzu.vmware.com/node-pool"
DEPLOYMENT_LABEL = "cluster.x-k8s.io/deployment-name"
CONTROL_PLANE_LABEL = "cluster.x-k8s.io/control-plane"
# No pool can have this name.
CONTROL_PLANE = ""

Nodes = Mapping[str, Sequence[str]]


def pool_of(document: Json) -> str | None:
    return label(document, POOL_LABEL) or label(document, TKC_POOL_LABEL)


def nodes_by_pool(machines: Sequence[Json], deployments: Sequence[Json]) -> Nodes:
    pools = {name_of(item): pool_of(item) for item in deployments}
    nodes: dict[str, list[str]] = {}
    for machine in (item for item in machines if not is_terminating(item)):
        deployment = label(machine, DEPLOYMENT_LABEL) or "unknown"
        is_control_plane = label(machine, CONTROL_PLANE_LABEL) is not None
        pool = CONTROL_PLANE if is_control_plane else pool_of(machine) or pools.get(deployment) or deployment
        nodes.setdefault(pool, []).append(dig(machine, "status", "nodeRef", "name") or name_of(machine))
    return {pool: sorted(names, key=natural_key) for pool, names in nodes.items()}


def node_settings(pool: Pool) -> dict[str, str | None]:
    """Those that only a new node can get."""
    return {
        "VM class": pool.vm_class,
        "OS": os_text(pool.os),
        "zone": pool.zone,
        "volumes": ", ".join(
            f"{item.name} ({item.capacity} of {item.storage_class} at {item.mount_path})" for item in pool.volumes
        ),
        "labels": ", ".join(f"{key}={value}" for key, value in sorted(pool.labels.items())),
        "taints": ", ".join(f"{taint.get('key')}={taint['value']}:{taint.get('effect')}" for taint in pool.taints),
    }


def os_text(os: Mapping[str, str]) -> str:
    return " ".join(os[key] for key in ("os-name", "os-version") if key in os) or "the default OS"


def replacement(current: Topology | None, target: Topology, name: str) -> str | None:
    """The verb for what happens to the present nodes of a pool or the control plane, if they do not stay.

    Only the ClusterClass knows which of its variables reach into a node.
    """
    before, after = (_make_up(topology, name) if topology else None for topology in (current, target))
    if before is None or after is None or before == after:
        return None
    return "may replace" if before[0] == after[0] else "replace"


def replaced_nodes(current: Topology, target: Topology, nodes: Nodes) -> Iterator[str]:
    for name, size in _sizes(current).items():
        verb, pool = replacement(current, target, name), target.pool(name)
        is_scaled_to_zero = pool is not None and pool.replicas == 0
        if verb and not is_scaled_to_zero and size != 0:
            yield f"{verb} {_naming(name, size, nodes)}"


def removed_nodes(current: Topology, target: Topology, nodes: Nodes) -> Iterator[str]:
    for before in current.pools:
        after, present = target.pool(before.name), before.replicas or len(nodes.get(before.name, ()))
        if before.replicas == 0 or (after and (after.replicas, after.autoscale) == (before.replicas, before.autoscale)):
            continue
        kept = (after.autoscale.max_replicas if after.autoscale else after.replicas) if after else 0
        if kept == 0:
            yield f"remove {_naming(before.name, before.replicas, nodes)}"
        elif kept is not None and kept < present:
            yield f"remove {present - kept} (chosen by Cluster API) of {_naming(before.name, before.replicas, nodes)}"


def all_nodes(current: Topology, nodes: Nodes) -> Iterator[str]:
    """Also those of a pool that the manifest does not list."""
    for name, size in {**dict.fromkeys(nodes), **_sizes(current)}.items():
        if size or nodes.get(name) or (current.pool(name) and size is None):
            yield f"remove {_naming(name, size, nodes)}"


def _sizes(topology: Topology) -> dict[str, int | None]:
    return {CONTROL_PLANE: topology.control_plane_replicas, **{pool.name: pool.replicas for pool in topology.pools}}


def _make_up(topology: Topology, name: str) -> tuple[object, Json] | None:
    """What is sure to need new nodes, and the variables in effect."""
    if name == CONTROL_PLANE:
        storage_class = topology.control_plane_storage_class or topology.storage_class
        settings: object = (topology.control_plane_class, os_text(topology.control_plane_os))
        overrides = topology.control_plane_overrides
    elif pool := topology.pool(name):
        storage_class = pool.storage_class or topology.storage_class
        settings, overrides = node_settings(pool), pool.overrides
    else:
        return None
    return (topology.version, storage_class, settings), {**topology.variables, **overrides}


def _naming(name: str, size: int | None, nodes: Nodes) -> str:
    owner, names = "the control plane" if name == CONTROL_PLANE else f"pool {name}", nodes.get(name)
    if names:
        return f"the {counted(len(names), 'node')} of {owner}: {', '.join(names)}"
    return (
        f"the {'nodes' if size is None else counted(size, 'node')} of {owner}, whose names the Supervisor does not show"
    )
