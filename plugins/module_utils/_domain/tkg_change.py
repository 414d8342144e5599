"""What a declaration changes in a cluster, what that needs of the namespace, and the leave that it takes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from .documents import Json, dig, is_terminating
from .errors import PreconditionFailed, Unsupported
from .plan import Unmet
from .text import counted
from .tkg_catalog import Catalog, ClusterClass, choose_cluster_class, missing_classes, missing_gpu
from .tkg_cluster import WantedCluster
from .tkg_target import target_topology
from .tkg_tkc import is_behind_tkc, new_tkc, tkc_patch, topology_of
from .tkg_topology import Pool, Topology, class_name, new_manifest, topology_patch

REPLACEMENT = "allow_node_replacement"
SCALE_IN = "allow_scale_in"


@dataclass(frozen=True)
class Edit:
    """`leave` is the option without which this edit is refused."""

    text: str
    leave: str | None = None


@dataclass(frozen=True)
class ClusterChange:
    current: Topology | None
    target: Topology
    lines: list[str]
    unmet: list[Unmet]
    warnings: list[str]
    replaces_nodes: bool


def plan_cluster(cluster: Json | None, wanted: WantedCluster, catalog: Catalog) -> ClusterChange:
    current = None if cluster is None else _editable_topology(cluster, wanted)
    target = target_topology(current, wanted, catalog)
    edits = list(_creation(target) if current is None else _edits(current, target))
    _require_leave(edits, wanted)
    growing = [pool for pool in target.pools if _gets_new_nodes(current, target, pool)]
    vm_classes = [pool.vm_class for pool in growing]
    if current is None or _control_plane(current) != _control_plane(target):
        vm_classes.append(target.control_plane_class)
    storage_classes = _storage_classes(target) - _storage_classes(current)
    gpu_pools = {pool.name for pool in wanted.pools if pool.gpu}
    without_gpu = [pool for pool in growing if pool.name in gpu_pools and catalog.has_gpu(pool.vm_class) is False]
    return ClusterChange(
        current=current,
        target=target,
        lines=[f"{wanted.title}: {edit.text}" for edit in edits],
        unmet=[
            *missing_classes(wanted.namespace, filter(None, vm_classes), storage_classes, catalog),
            *(missing_gpu(pool.name, str(pool.vm_class)) for pool in without_gpu),
        ],
        warnings=list(_warnings(current, target, wanted, catalog)),
        replaces_nodes=any(edit.leave == REPLACEMENT for edit in edits),
    )


def is_replaced(current: Topology | None, target: Topology, pool: Pool) -> bool:
    """Whether the nodes that `pool` has now give way to new ones."""
    before = current.pool(pool.name) if current else None
    if current is None or before is None:
        return False
    shared = (current.version, current.storage_class) != (target.version, target.storage_class)
    return shared or _node_settings(before) != _node_settings(pool)


def request_body(cluster: Json | None, target: Topology, wanted: WantedCluster, catalog: Catalog) -> Json:
    """The manifest of a new cluster, or the patch for one that exists."""
    if catalog.is_tkc:
        if cluster is None:
            return new_tkc(wanted.name, wanted.namespace, catalog.api_version, target)
        return tkc_patch(cluster, target)
    if cluster is None:
        chosen = choose_cluster_class(wanted, catalog)
        return new_manifest(wanted.name, wanted.namespace, catalog.api_version, chosen, target)
    name = class_name(cluster)
    in_use = next((item for item in catalog.cluster_classes if item.name == name), ClusterClass(name))
    return topology_patch(cluster, target, in_use.has_old_variables)


def refuse_wrapped(cluster: Json, wanted: WantedCluster) -> None:
    if is_behind_tkc(cluster):
        raise Unsupported(
            f"A TanzuKubernetesCluster owns {wanted.title}, and this user does not see that object. "
            "Use an account that may edit it: the Cluster behind it must not be changed."
        )


def diff_view(topology: Topology | None) -> Json:
    if topology is None:
        return {}
    return {
        "version": topology.version,
        "storage_class": topology.storage_class,
        "control_plane": {"replicas": topology.control_plane_replicas, "vm_class": topology.control_plane_class},
        "node_pools": {
            pool.name: {
                "vm_class": pool.vm_class,
                "replicas": pool.replicas,
                "autoscale": pool.autoscale._asdict() if pool.autoscale else None,
                "max_surge": pool.max_surge,
                "max_unavailable": pool.max_unavailable,
                "os": _os_text(pool),
                "volumes": [asdict(volume) for volume in pool.volumes],
                "labels": dict(pool.labels),
                "taints": list(pool.taints),
            }
            for pool in topology.pools
        },
    }


def _editable_topology(cluster: Json, wanted: WantedCluster) -> Topology:
    refuse_wrapped(cluster, wanted)
    if is_terminating(cluster):
        raise PreconditionFailed(f"The {wanted.title} is being deleted. Wait for that with state: absent, then rerun.")
    if not dig(cluster, "spec", "topology"):
        raise Unsupported(f"The {wanted.title} is not based on a ClusterClass, so this module cannot change it.")
    return topology_of(cluster)


def _creation(target: Topology) -> Iterator[Edit]:
    control_plane = counted(target.control_plane_replicas or 0, "control plane node")
    yield Edit(f"create with Kubernetes {target.version} and {control_plane} of class {target.control_plane_class}")
    yield from map(_addition, target.pools)


def _addition(pool: Pool) -> Edit:
    system = f" on {_os_text(pool)}" if pool.os else ""
    return Edit(f"add pool {pool.name} with {_size_text(pool)} of class {pool.vm_class}{system}")


def _size_text(pool: Pool) -> str:
    if pool.autoscale:
        return f"{pool.autoscale.min_replicas} to {counted(pool.autoscale.max_replicas, 'autoscaled node')}"
    return counted(pool.replicas or 0, "node")


def _least_size(pool: Pool) -> int:
    return pool.autoscale.min_replicas if pool.autoscale else pool.replicas or 0


def _edits(current: Topology, target: Topology) -> Iterator[Edit]:
    for what, old, new in (
        ("Kubernetes", current.version, target.version),
        ("the storage class", current.storage_class, target.storage_class),
        ("the control plane's VM class", current.control_plane_class, target.control_plane_class),
        ("the control plane's OS", _os_text(current.inherited), _os_text(target.inherited)),
    ):
        if old != new:
            yield Edit(f"change {what} from {old} to {new}", REPLACEMENT)
    if current.control_plane_replicas != target.control_plane_replicas:
        yield Edit(f"scale the control plane from {current.control_plane_replicas} to {target.control_plane_replicas}")
    for pool in target.pools:
        before = current.pool(pool.name)
        yield from [_addition(pool)] if before is None else _pool_edits(before, pool)
    for pool in current.pools:
        if target.pool(pool.name) is None:
            yield Edit(f"remove pool {pool.name}", None if pool.replicas == 0 else SCALE_IN)


def _pool_edits(before: Pool, after: Pool) -> Iterator[Edit]:
    if after.autoscale and after.autoscale != before.autoscale:
        most = before.autoscale.max_replicas if before.autoscale else before.replicas
        shrinks = most is None or _least_size(after) < _least_size(before) or after.autoscale.max_replicas < most
        yield Edit(f"give pool {after.name} {_size_text(after)}", SCALE_IN if shrinks else None)
    elif before.autoscale and not after.autoscale:
        shrinks = _least_size(after) < before.autoscale.max_replicas
        yield Edit(f"stop autoscaling pool {after.name}, at {_size_text(after)}", SCALE_IN if shrinks else None)
    elif before.replicas != after.replicas:
        # A pool without a stated size may have any number of nodes.
        shrinks = before.replicas is None or (after.replicas or 0) < before.replicas
        old_size = "no set size" if before.replicas is None else before.replicas
        text = f"scale pool {after.name} from {old_size} to {counted(after.replicas or 0, 'node')}"
        yield Edit(text, SCALE_IN if shrinks else None)
    for option, was, limit in (
        ("max_surge", before.max_surge, after.max_surge),
        ("max_unavailable", before.max_unavailable, after.max_unavailable),
    ):
        if was != limit:
            yield Edit(f"set {option} of pool {after.name} to {limit}")
    old, new = _node_settings(before), _node_settings(after)
    for what in old:
        if old[what] != new[what]:
            text = f"change the {what} of pool {after.name} from {old[what] or 'none'} to {new[what]}"
            yield Edit(text, None if before.replicas == 0 else REPLACEMENT)


def _node_settings(pool: Pool) -> dict[str, str | None]:
    return {
        "VM class": pool.vm_class,
        "OS": _os_text(pool),
        "volumes": ", ".join(
            f"{item.name} ({item.capacity} of {item.storage_class} at {item.mount_path})" for item in pool.volumes
        ),
        "labels": ", ".join(f"{key}={value}" for key, value in sorted(pool.labels.items())),
        "taints": ", ".join(f"{taint.get('key')}={taint['value']}:{taint.get('effect')}" for taint in pool.taints),
    }


def _os_text(pool: Pool) -> str:
    return " ".join(pool.os[key] for key in ("os-name", "os-version") if key in pool.os) or "the default OS"


def _require_leave(edits: list[Edit], wanted: WantedCluster) -> None:
    refusals = []
    for option, given, effect in (
        (REPLACEMENT, wanted.allow_node_replacement, "replaces"),
        (SCALE_IN, wanted.allow_scale_in, "removes"),
    ):
        texts = [edit.text for edit in edits if edit.leave == option]
        if texts and not given:
            refusals.append(
                f"This {effect} nodes of {wanted.title}: {'; '.join(texts)}. Set {option}: true to allow it."
            )
    if refusals:
        raise PreconditionFailed(" ".join(refusals))


def _gets_new_nodes(current: Topology | None, target: Topology, pool: Pool) -> bool:
    before = current.pool(pool.name) if current else None
    return before is None or is_replaced(current, target, pool) or _least_size(pool) > _least_size(before)


def _control_plane(topology: Topology) -> tuple[object, ...]:
    settings = (topology.version, topology.storage_class, topology.inherited.os)
    return (*settings, topology.control_plane_class, topology.control_plane_replicas)


def _storage_classes(topology: Topology | None) -> set[str]:
    if topology is None:
        return set()
    names = [topology.storage_class, *(volume.storage_class for pool in topology.pools for volume in pool.volumes)]
    return {name for name in names if name}


def _warnings(current: Topology | None, target: Topology, wanted: WantedCluster, catalog: Catalog) -> Iterator[str]:
    new_pools = [pool for pool in wanted.pools if pool.present and not (current and current.pool(pool.name))]
    for pool in new_pools:
        has_gpu = catalog.has_gpu(pool.vm_class)
        if pool.gpu and has_gpu is None and pool.vm_class in (catalog.vm_class_gpus or ()):
            yield f"Pool {pool.name} has gpu: true, and the Supervisor does not show if {pool.vm_class} has a GPU."
        if pool.gpu is None and has_gpu:
            yield f"VM class {pool.vm_class} has a GPU. Set gpu: true on pool {pool.name}: the driver needs Ubuntu."
    were_autoscaled = current is not None and any(pool.autoscale for pool in current.pools)
    if not were_autoscaled and any(pool.autoscale for pool in target.pools):
        yield f"autoscale only sets limits. Nothing resizes a pool until the Cluster Autoscaler runs in {wanted.title}."
    if target != current and all(pool.replicas == 0 or _repels_pods(pool) for pool in target.pools):
        yield f"The {wanted.title} has no untainted worker, so ordinary pods cannot run. Add a pool without GPUs."


def _repels_pods(pool: Pool) -> bool:
    return any(taint.get("effect") != "PreferNoSchedule" for taint in pool.taints)
