"""From a cluster's topology and the declared one to the topology that it should have, and the leave that takes."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from .documents import Json, dig, is_terminating, named
from .errors import InvalidInput, PreconditionFailed, Unsupported
from .plan import Unmet
from .text import counted
from .tkg_catalog import Catalog, ClusterClass, choose_cluster_class, missing_classes, require_release
from .tkg_cluster import Volume, WantedCluster, WantedPool, version_matches, version_numbers
from .tkg_topology import BLANK_POOL, Pool, Topology, class_name, new_manifest, read_topology, topology_patch

DEFAULT_POD_CIDR = "192.168.0.0/16"
DEFAULT_SERVICE_CIDR = "10.96.0.0/12"
DEFAULT_UBUNTU = "22.04"
GPU_VOLUMES = (Volume("containerd", "/var/lib/containerd", "50Gi"), Volume("kubelet", "/var/lib/kubelet", "50Gi"))
GPU_TAINT = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}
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


def plan_cluster(cluster: Json | None, wanted: WantedCluster, catalog: Catalog) -> ClusterChange:
    current = None if cluster is None else _editable_topology(cluster, wanted)
    target = first_topology(wanted) if current is None else _edited_topology(current, wanted)
    edits = list(_creation(target) if current is None else _edits(current, target))
    _require_leave(edits, wanted)
    if current is None or target.version != current.version:
        require_release(target.version, catalog)
    new_vm_classes = _vm_classes(target) - _vm_classes(current)
    new_vm_classes |= {pool.vm_class for pool in target.pools if pool.vm_class and _gains_nodes(current, pool)}
    new_storage_classes = _storage_classes(target) - _storage_classes(current)
    return ClusterChange(
        current=current,
        target=target,
        lines=[f"{wanted.title}: {edit.text}" for edit in edits],
        unmet=missing_classes(wanted.namespace, new_vm_classes, new_storage_classes, catalog),
        warnings=list(_warnings(current, target, wanted, catalog)),
    )


def request_body(cluster: Json | None, target: Topology, wanted: WantedCluster, catalog: Catalog) -> Json:
    """The manifest of a new cluster, or the patch for one that exists."""
    if cluster is None:
        chosen = choose_cluster_class(wanted, catalog)
        return new_manifest(wanted.name, wanted.namespace, catalog.api_version, chosen, target)
    name = class_name(cluster)
    in_use = next((item for item in catalog.cluster_classes if item.name == name), ClusterClass(name))
    return topology_patch(cluster, target, in_use.has_old_variables)


def refuse_wrapped(cluster: Json, wanted: WantedCluster) -> None:
    if named(dig(cluster, "metadata", "ownerReferences"), "TanzuKubernetesCluster", key="kind"):
        raise Unsupported(f"A TanzuKubernetesCluster owns {wanted.title}. Change that object with kubectl instead.")


def first_topology(wanted: WantedCluster) -> Topology:
    required = {
        "version": wanted.version,
        "storage_class": wanted.storage_class,
        "control_plane.vm_class": wanted.control_plane_class,
    }
    missing = [option for option, value in required.items() if value is None]
    if missing:
        raise InvalidInput(f"There is no {wanted.title} yet, and creating it needs {', '.join(missing)}.")
    pods, services = wanted.pod_cidr or DEFAULT_POD_CIDR, wanted.service_cidr or DEFAULT_SERVICE_CIDR
    if ipaddress.ip_network(pods).overlaps(ipaddress.ip_network(services)):
        raise InvalidInput(f"pod_cidr {pods} overlaps service_cidr {services}. Give two separate networks.")
    return Topology(
        version=str(wanted.version),
        storage_class=wanted.storage_class,
        control_plane_class=wanted.control_plane_class,
        control_plane_replicas=wanted.control_plane_replicas or 1,
        pod_cidr=pods,
        service_cidr=services,
        pools=tuple(_new_pool(BLANK_POOL, pool, wanted.storage_class) for pool in wanted.pools if pool.present),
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
    return read_topology(cluster)


def _edited_topology(current: Topology, wanted: WantedCluster) -> Topology:
    for option, asked, actual in (
        ("pod_cidr", wanted.pod_cidr, current.pod_cidr),
        ("service_cidr", wanted.service_cidr, current.service_cidr),
    ):
        if asked and asked != actual:
            raise Unsupported(f"{option} of {wanted.title} is {actual}, and only a new cluster can have {asked}.")
    size = wanted.control_plane_replicas or current.control_plane_replicas
    if (size or 0) < (current.control_plane_replicas or 0):
        raise Unsupported(
            f"The control plane of {wanted.title} has {current.control_plane_replicas} nodes, and a Supervisor "
            f"cannot shrink it to {size}. Correct control_plane.replicas."
        )
    storage_class = wanted.storage_class or current.storage_class
    pools = {pool.name: pool for pool in current.pools}
    for pool in wanted.pools:
        if not pool.present:
            pools.pop(pool.name, None)
        elif pool.name in pools:
            pools[pool.name] = _edited_pool(pools[pool.name], pool, storage_class)
        else:
            pools[pool.name] = _new_pool(current.inherited, pool, storage_class)
    return replace(
        current,
        version=_next_version(current, wanted),
        storage_class=storage_class,
        control_plane_class=wanted.control_plane_class or current.control_plane_class,
        control_plane_replicas=size,
        pools=tuple(pools.values()),
    )


def _next_version(current: Topology, wanted: WantedCluster) -> str:
    asked = wanted.version
    if asked is None or version_matches(asked, current.version) or version_matches(asked, current.release):
        return current.version
    numbers, running = version_numbers(asked), version_numbers(current.version)
    if numbers < running[: len(numbers)]:
        raise Unsupported(f"The {wanted.title} runs {current.version} and cannot go back to {asked}. Correct version.")
    if numbers[:2] > (running[0], running[1] + 1):
        raise Unsupported(
            f"The {wanted.title} runs {current.version} and cannot skip to {asked}. "
            f"Go to {running[0]}.{running[1] + 1} first."
        )
    return asked


def _new_pool(inherited: Pool, wanted: WantedPool, storage_class: str | None) -> Pool:
    if wanted.vm_class is None:
        raise InvalidInput(f"There is no node pool '{wanted.name}' yet, and creating it needs vm_class.")
    pool = replace(
        inherited, name=wanted.name, replicas=1 if wanted.initial_replicas is None else wanted.initial_replicas
    )
    # An empty list declines the defaults; any other adds to them.
    if wanted.gpu and wanted.volumes != ():
        taken = {volume.mount_path for volume in (*pool.volumes, *(wanted.volumes or ()))}
        added = [replace(item, storage_class=storage_class) for item in GPU_VOLUMES if item.mount_path not in taken]
        pool = replace(pool, volumes=(*pool.volumes, *added))
    if wanted.gpu and wanted.taints != ():
        pool = replace(pool, taints=(*pool.taints, GPU_TAINT))
    return _edited_pool(pool, wanted, storage_class)


def _edited_pool(pool: Pool, wanted: WantedPool, storage_class: str | None) -> Pool:
    if pool.autoscaled and wanted.replicas is not None:
        raise PreconditionFailed(f"The autoscaler sizes node pool '{pool.name}'. Use initial_replicas, not replicas.")
    os = pool.os
    if (wanted.gpu or wanted.os_version) and os.get("os-name") != "ubuntu":
        os = {**os, "os-name": "ubuntu", "os-version": DEFAULT_UBUNTU}
    if wanted.os_version:
        os = {**os, "os-version": wanted.os_version}
    volumes = {volume.name: volume for volume in pool.volumes}
    for volume in wanted.volumes or ():
        kept_class = volumes[volume.name].storage_class if volume.name in volumes else storage_class
        volumes[volume.name] = replace(volume, storage_class=volume.storage_class or kept_class)
    taints = {(taint.get("key"), taint.get("effect")): taint for taint in (*pool.taints, *(wanted.taints or ()))}
    return replace(
        pool,
        vm_class=wanted.vm_class or pool.vm_class,
        replicas=pool.replicas if wanted.replicas is None else wanted.replicas,
        os=os,
        volumes=tuple(volumes.values()),
        labels={**pool.labels, **(wanted.labels or {})},
        taints=tuple(taints.values()),
    )


def _creation(target: Topology) -> Iterator[Edit]:
    control_plane = counted(target.control_plane_replicas or 0, "control plane node")
    yield Edit(f"create with Kubernetes {target.version} and {control_plane} of class {target.control_plane_class}")
    yield from map(_addition, target.pools)


def _addition(pool: Pool) -> Edit:
    system = f" on {_os_text(pool)}" if pool.os else ""
    return Edit(f"add pool {pool.name} with {counted(pool.replicas or 0, 'node')} of class {pool.vm_class}{system}")


def _edits(current: Topology, target: Topology) -> Iterator[Edit]:
    for what, old, new in (
        ("Kubernetes", current.version, target.version),
        ("the storage class", current.storage_class, target.storage_class),
        ("the control plane's VM class", current.control_plane_class, target.control_plane_class),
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
    if before.replicas != after.replicas:
        # A pool without a stated size may have any number of nodes.
        shrinks = before.replicas is None or (after.replicas or 0) < before.replicas
        old_size = "no set size" if before.replicas is None else before.replicas
        text = f"scale pool {after.name} from {old_size} to {counted(after.replicas or 0, 'node')}"
        yield Edit(text, SCALE_IN if shrinks else None)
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


def _gains_nodes(current: Topology | None, pool: Pool) -> bool:
    before = current.pool(pool.name) if current else None
    return before is None or before.vm_class != pool.vm_class or (pool.replicas or 0) > (before.replicas or 0)


def _vm_classes(topology: Topology | None) -> set[str]:
    names = [topology.control_plane_class, *(pool.vm_class for pool in topology.pools)] if topology else []
    return {name for name in names if name}


def _storage_classes(topology: Topology | None) -> set[str]:
    if topology is None:
        return set()
    names = [topology.storage_class, *(volume.storage_class for pool in topology.pools for volume in pool.volumes)]
    return {name for name in names if name}


def _warnings(current: Topology | None, target: Topology, wanted: WantedCluster, catalog: Catalog) -> Iterator[str]:
    new_pools = [pool for pool in wanted.pools if pool.present and not (current and current.pool(pool.name))]
    for pool in new_pools:
        has_gpu = (catalog.vm_class_has_gpu or {}).get(pool.vm_class or "")
        if pool.gpu and has_gpu is False:
            yield f"Pool {pool.name} has gpu: true, but its VM class {pool.vm_class} shows no NVIDIA GPU."
        if pool.gpu is None and has_gpu:
            yield f"VM class {pool.vm_class} has a GPU. Set gpu: true on pool {pool.name}: the driver needs Ubuntu."
    if target != current and all(pool.replicas == 0 or _repels_pods(pool) for pool in target.pools):
        yield f"The {wanted.title} has no untainted worker, so ordinary pods cannot run. Add a pool without GPUs."


def _repels_pods(pool: Pool) -> bool:
    return any(taint.get("effect") != "PreferNoSchedule" for taint in pool.taints)
