"""What a declaration changes in a cluster, what that needs of the namespace, and which permissions it needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from .._core.documents import Json, dig, is_terminating
from .._core.errors import NotAllowed, PreconditionFailed, Unsupported
from .._core.plan import Unmet
from .._core.text import counted
from .catalog import Catalog, ClusterClass, choose_cluster_class, missing_classes, missing_gpu, require_zone
from .cluster import WantedCluster
from .nodes import CONTROL_PLANE, Nodes, all_nodes, node_settings, os_text, removed_nodes, replaced_nodes, replacement
from .target import has_untainted_workers, target_topology, with_gpu_pools
from .tkc import is_behind_tkc, new_tkc, tkc_patch, topology_of
from .topology import Pool, Topology, class_name, new_manifest, topology_patch
from .variables import VariableSet, ca_secret, proxy_view, trusted_names, with_settings

REPLACEMENT = "allow_node_replacement"
SCALE_IN = "allow_scale_in"


@dataclass(frozen=True)
class Edit:
    """`permission` is the option without which this edit is refused."""

    text: str
    permission: str | None = None


@dataclass(frozen=True)
class ClusterChange:
    current: Topology | None
    target: Topology
    lines: list[str]
    unmet: list[Unmet]
    warnings: list[str]
    replaces_nodes: bool
    # To be stored before the cluster is written.
    secret: Json | None = None
    # Those of `lines` that replace or remove nodes.
    disruptions: Sequence[str] = ()


def plan_cluster(
    cluster: Json | None, wanted: WantedCluster, catalog: Catalog, nodes: Nodes | None = None
) -> ClusterChange:
    current = None if cluster is None else _editable_topology(cluster, wanted)
    wanted, kind = with_gpu_pools(current, wanted, catalog), _variable_set(cluster, wanted, catalog)
    target, warnings = target_topology(current, wanted, catalog)
    target, settings = with_settings(target, wanted, kind)
    edits = list(_creation(target, settings) if current is None else _edits(current, target, settings, nodes or {}))
    _require_permission(edits, wanted)
    for pool in target.pools:
        before = current.pool(pool.name) if current else None
        if pool.zone and not (before and before.zone == pool.zone):
            require_zone(wanted.namespace, pool.name, pool.zone, catalog)
    adds_cas = trusted_names(target.variables) != trusted_names(current.variables if current else {})
    secret = ca_secret(wanted) if kind is VariableSet.OLD and wanted.trusted_cas and adds_cas else None
    edits += [Edit(f"store its CAs in the Secret {secret['metadata']['name']}")] if secret else []
    growing = [pool for pool in target.pools if _gets_new_nodes(current, target, pool)]
    vm_classes = [pool.vm_class for pool in growing]
    is_grown = current is None or current.control_plane_replicas != target.control_plane_replicas
    if is_grown or replacement(current, target, CONTROL_PLANE):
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
        warnings=[*warnings, *_warnings(current, target, wanted, catalog)],
        replaces_nodes=any(edit.permission == REPLACEMENT for edit in edits),
        secret=secret,
        disruptions=[f"{wanted.title}: {edit.text}" for edit in edits if edit.permission],
    )


def deletion_lines(cluster: Json, wanted: WantedCluster, nodes: Nodes) -> list[str]:
    texts = ["delete, with its volumes", *all_nodes(topology_of(cluster), nodes)]
    return [f"{wanted.title}: {text}" for text in texts]


def request_body(cluster: Json | None, target: Topology, wanted: WantedCluster, catalog: Catalog) -> Json:
    """The manifest of a new cluster, or the patch for one that exists."""
    if catalog.is_tkc:
        if cluster is None:
            return new_tkc(wanted.name, wanted.namespace, catalog.api_version, target)
        return tkc_patch(cluster, target)
    if cluster is None:
        chosen = choose_cluster_class(wanted, catalog)
        return new_manifest(wanted.name, wanted.namespace, catalog.api_version, chosen, target)
    return topology_patch(cluster, target, _variable_set(cluster, wanted, catalog) is VariableSet.OLD)


def refuse_wrapped(cluster: Json, wanted: WantedCluster) -> None:
    if is_behind_tkc(cluster):
        raise Unsupported(
            f"The {wanted.title} belongs to a TanzuKubernetesCluster that this user cannot see, and must be changed "
            "through that object. Use an account that may edit the TanzuKubernetesCluster."
        )


def diff_view(topology: Topology | None) -> Json:
    if topology is None:
        return {}
    return {
        "version": topology.version,
        "storage_class": topology.storage_class,
        "control_plane": {
            "replicas": topology.control_plane_replicas,
            "vm_class": topology.control_plane_class,
            "os": os_text(topology.control_plane_os),
        },
        "proxy": proxy_view(topology.variables),
        "trusted_cas": trusted_names(topology.variables),
        "node_pools": {
            pool.name: {
                "vm_class": pool.vm_class,
                "replicas": pool.replicas,
                "autoscale": pool.autoscale._asdict() if pool.autoscale else None,
                "max_surge": pool.max_surge,
                "max_unavailable": pool.max_unavailable,
                "os": os_text(pool.os),
                "zone": pool.zone,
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
        raise PreconditionFailed(
            f"The {wanted.title} is being deleted. Run again once it is gone. A task with state: absent waits for the "
            "deletion."
        )
    if not dig(cluster, "spec", "topology"):
        raise Unsupported(f"The {wanted.title} is not based on a ClusterClass, so this module cannot change it.")
    return topology_of(cluster)


def _variable_set(cluster: Json | None, wanted: WantedCluster, catalog: Catalog) -> VariableSet:
    if catalog.is_tkc:
        return VariableSet.TKC
    if cluster is not None:
        name = class_name(cluster)
        in_use = next((item for item in catalog.cluster_classes if item.name == name), ClusterClass(name))
    elif catalog.cluster_classes and (wanted.proxy or wanted.trusted_cas):
        in_use = choose_cluster_class(wanted, catalog)
    else:
        # It makes no difference, or the classes come with a namespace that does not exist yet.
        return VariableSet.NEW
    return VariableSet.OLD if in_use.has_old_variables else VariableSet.NEW


def _creation(target: Topology, settings: list[str]) -> Iterator[Edit]:
    control_plane = counted(target.control_plane_replicas or 0, "control plane node")
    system = f" on {os_text(target.control_plane_os)}" if target.control_plane_os else ""
    yield Edit(
        f"create with Kubernetes {target.version} and {control_plane} of class {target.control_plane_class}{system}"
    )
    yield from map(Edit, settings)
    yield from map(_addition, target.pools)


def _addition(pool: Pool) -> Edit:
    system = f" on {os_text(pool.os)}" if pool.os else ""
    zone = f" in zone {pool.zone}" if pool.zone else ""
    return Edit(f"add pool {pool.name} with {_size_text(pool)} of class {pool.vm_class}{system}{zone}")


def _size_text(pool: Pool) -> str:
    if pool.autoscale:
        return f"{pool.autoscale.min_replicas} to {counted(pool.autoscale.max_replicas, 'autoscaled node')}"
    return counted(pool.replicas or 0, "node")


def _least_size(pool: Pool) -> int:
    return pool.autoscale.min_replicas if pool.autoscale else pool.replicas or 0


def _edits(current: Topology, target: Topology, settings: list[str], nodes: Nodes) -> Iterator[Edit]:
    for what, old, new in (
        ("Kubernetes", current.version, target.version),
        ("the storage class", current.storage_class, target.storage_class),
        ("the control plane's VM class", current.control_plane_class, target.control_plane_class),
        ("the control plane's OS", os_text(current.control_plane_os), os_text(target.control_plane_os)),
    ):
        if old != new:
            yield Edit(f"change {what} from {old} to {new}", REPLACEMENT)
    yield from (Edit(text, REPLACEMENT) for text in settings)
    if current.control_plane_replicas != target.control_plane_replicas:
        yield Edit(f"scale the control plane from {current.control_plane_replicas} to {target.control_plane_replicas}")
    for pool in target.pools:
        before = current.pool(pool.name)
        yield from [_addition(pool)] if before is None else _pool_edits(before, pool)
    for pool in current.pools:
        if target.pool(pool.name) is None:
            yield Edit(f"remove pool {pool.name}", None if pool.replicas == 0 else SCALE_IN)
    yield from (Edit(text, SCALE_IN) for text in removed_nodes(current, target, nodes))
    yield from (Edit(text, REPLACEMENT) for text in replaced_nodes(current, target, nodes))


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
            yield Edit(f"change {option} of pool {after.name} from {'the default' if was is None else was} to {limit}")
    old, new = node_settings(before), node_settings(after)
    for what in old:
        if old[what] != new[what]:
            text = f"change the {what} of pool {after.name} from {old[what] or 'none'} to {new[what]}"
            yield Edit(text, None if before.replicas == 0 else REPLACEMENT)


def _require_permission(edits: list[Edit], wanted: WantedCluster) -> None:
    refusals = {}
    for option, given, effect in (
        (REPLACEMENT, wanted.allow_node_replacement, "replaces"),
        (SCALE_IN, wanted.allow_scale_in, "removes"),
    ):
        texts = [edit.text for edit in edits if edit.permission == option]
        if texts and not given:
            refusals[option] = (
                f"This {effect} nodes of {wanted.title}: {'; '.join(texts)}. Set {option}: true to allow it."
            )
    if refusals:
        raise NotAllowed(list(refusals), " ".join(refusals.values()))


def _gets_new_nodes(current: Topology | None, target: Topology, pool: Pool) -> bool:
    before = current.pool(pool.name) if current else None
    return before is None or bool(replacement(current, target, pool.name)) or _least_size(pool) > _least_size(before)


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
            yield (
                f"Pool {pool.name} has gpu: true, but the Supervisor does not show whether the VM class "
                f"{pool.vm_class} has a GPU."
            )
    were_autoscaled = current is not None and any(pool.autoscale for pool in current.pools)
    if not were_autoscaled and any(pool.autoscale for pool in target.pools):
        yield f"autoscale only sets limits. Nothing resizes a pool until the Cluster Autoscaler runs in {wanted.title}."
    if target != current and not has_untainted_workers(target):
        yield f"The {wanted.title} has no untainted worker, so ordinary pods cannot run. Add a pool without GPUs."
