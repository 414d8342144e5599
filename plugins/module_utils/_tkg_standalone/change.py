"""What a standalone TKG cluster is, what it should become, and how both are reported."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .._core.documents import Json, dig, label, name_of
from .._core.errors import InvalidInput, NotAllowed, PreconditionFailed, TaskFailed, Unsupported
from .._core.text import counted, listing, natural_key, near_names
from .._tkg.cluster import version_matches
from .cluster import PLATFORMS, Identity, Machines, Standalone, new_pools
from .instance_types import GPUS, gpu_count

CONTROL_PLANE_ROLES = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
OWNER_ANNOTATION = "cluster.x-k8s.io/owner-name"
FAILED = ("failed", "updateFailed")


@dataclass(frozen=True)
class State:
    """`status` is the CLI's word, and None for a cluster that is only planned."""

    control_plane: Machines
    pools: tuple[Machines, ...]
    status: str | None = None
    version: str | None = None
    release: str | None = None
    endpoint: str | None = None
    platforms: frozenset[str] = frozenset()
    nodes: tuple[str, ...] = ()

    @property
    def parts(self) -> tuple[Machines, ...]:
        return (self.control_plane, *self.pools)

    @property
    def sizes(self) -> dict[str, int | None]:
        return {part.name: part.replicas for part in self.parts}


@dataclass(frozen=True)
class Resize:
    """`pool` is None for the control plane."""

    pool: str | None
    replicas: int
    line: str
    shrinks: bool = False


def read_state(row: Json, deployments: Sequence[Json]) -> State:
    """From an item of `tanzu cluster list`, and the MachineDeployments of `node-pool list`."""
    counts = re.fullmatch(r"([0-9]+)/([0-9]+)", row.get("controlplane") or "")
    control_plane = Machines("control plane", int(counts[2]), int(counts[1])) if counts else Machines("control plane")
    pools = [
        Machines(name_of(item), dig(item, "spec", "replicas"), dig(item, "status", "readyReplicas") or 0)
        for item in deployments
    ]
    pools.sort(key=lambda pool: natural_key(pool.name))
    state = State(control_plane, tuple(pools), row.get("status") or "", row.get("kubernetes") or None, row.get("tkr"))
    templates = (str(dig(item, "spec", "template", "spec", "infrastructureRef", "kind")) for item in deployments)
    platforms = frozenset(kind.lower().removesuffix("machinetemplate") for kind in templates)
    return replace(state, platforms=platforms.intersection(PLATFORMS))


def require_own_platform(platforms: frozenset[str], identity: Identity) -> None:
    """Another management cluster may have a cluster of the same name."""
    if platforms - {identity.platform}:
        raise PreconditionFailed(
            f"platform is {identity.platform}, but {identity.title} runs on {listing(sorted(platforms))}. "
            "Check which management cluster is the tanzu CLI's current context."
        )


def require_context(current: str | None, identity: Identity) -> str:
    """`current` is the management cluster that the CLI is logged in to. It can be logged in to a Supervisor too."""
    expected = identity.management_cluster
    if current is None or (expected and current != expected.lower()):
        raise PreconditionFailed(
            f"The tanzu CLI is logged in to {current or 'no standalone management cluster'}"
            + (f", not to {expected}" if expected else "")
            + ". Switch with tanzu context use, or with tanzu login on TKG 1."
        )
    if current == identity.name:
        # In any namespace, the CLI hides a cluster of this name, and scales the management cluster in its place.
        raise PreconditionFailed(f"{current} is the name of the management cluster. Name a workload cluster.")
    return current


def require_named_context(current: str, identity: Identity) -> None:
    if identity.management_cluster is None:
        raise PreconditionFailed(
            f"To remove nodes of {identity.title}, the task must name the management cluster, because another "
            "management cluster may have a cluster of the same name. To use the one that the CLI is logged in to, "
            f"add management_cluster: {current}."
        )


def deletion_line(live: State, identity: Identity) -> str:
    count = counted(sum(part.replicas or 0 for part in live.parts), "node")
    nodes = f"nodes {', '.join(live.nodes)}" if live.nodes else f"{count}, whose names cannot be read"
    return f"{identity.title}: delete, with its {nodes}"


def with_nodes(state: State, nodes: Sequence[Json], identity: Identity) -> State:
    """The CLI does not report the instance type or the OS of machines, but their Nodes do."""
    providers = {str(dig(node, "spec", "providerID")).partition(":")[0] for node in nodes} & set(PLATFORMS)
    state = replace(
        state, platforms=state.platforms | providers, nodes=tuple(sorted(map(name_of, nodes), key=natural_key))
    )
    require_own_platform(state.platforms, identity)

    def part_of(node: Json) -> str | None:
        if any(label(node, role) is not None for role in CONTROL_PLANE_ROLES):
            return state.control_plane.name
        owner = str(dig(node, "metadata", "annotations", OWNER_ANNOTATION))
        names = [pool.name for pool in state.pools if owner.startswith(f"{identity.name}-{pool.name}-")]
        return max(names, key=len, default=state.pools[0].name if len(state.pools) == 1 else None)

    def described(part: Machines) -> Machines:
        own = [node for node in nodes if part_of(node) == part.name]
        types = {label(node, "node.kubernetes.io/instance-type") for node in own}
        systems = {_system(node) for node in own}
        own_type = types.pop() if len(types) == 1 and identity.platform != "vsphere" else None
        os_name, os_version = systems.pop() if len(systems) == 1 else (None, None)
        gpus, names = gpu_count(identity.platform, own_type), tuple(sorted(map(name_of, own), key=natural_key))
        return replace(part, instance_type=own_type, gpus=gpus, os_name=os_name, os_version=os_version, nodes=names)

    return replace(state, control_plane=described(state.control_plane), pools=tuple(map(described, state.pools)))


def plan_creation(wanted: Standalone) -> tuple[State, str]:
    control_plane, pools = new_pools(wanted)
    types = listing(dict.fromkeys(pool.instance_type for pool in pools if pool.instance_type))
    workers = counted(sum(pool.replicas or 0 for pool in pools), "worker") + (f" ({types})" if types else "")
    line = f"{wanted.identity.title}: create on {wanted.identity.platform} with {workers}"
    return State(control_plane, pools, version=wanted.version), line


def plan_resizes(live: State, wanted: Standalone) -> tuple[State, list[Resize]]:
    title = wanted.identity.title
    if live.status == "deleting":
        raise PreconditionFailed(f"The {title} is being deleted. Run again once it is gone.")
    _refuse_what_scaling_cannot_do(live, wanted)
    sizes = {**_pool_sizes(live, wanted), live.control_plane.name: wanted.control_plane.replicas}
    resizes, parts = [], []
    for part in live.parts:
        size = sizes.get(part.name)
        if size is not None and part.replicas is not None and size != part.replicas:
            pool = None if part is live.control_plane else part.name
            change = f"scale {f'pool {pool}' if pool else 'the control plane'} from {part.replicas} to {size} nodes"
            if size == 0:
                raise Unsupported(f"Cannot {change} in {title}: the tanzu CLI does not scale to zero.")
            shrinks = size < part.replicas
            if shrinks and part.nodes:
                change += f", which removes {part.replicas - size} of {', '.join(part.nodes)}"
            if shrinks and not wanted.allow_scale_in:
                raise NotAllowed(
                    ["allow_scale_in"],
                    f"This removes nodes of {title}: {change}. Set allow_scale_in: true to allow it.",
                )
            resizes.append(Resize(pool, size, f"{title}: {change}", shrinks))
            part = replace(part, replicas=size)
        parts.append(part)
    return with_declared(replace(live, control_plane=parts[0], pools=tuple(parts[1:])), wanted), resizes


def with_declared(state: State, wanted: Standalone) -> State:
    """Fills in from the declaration what the cluster does not report."""
    declared = {part.name: part for part in (wanted.control_plane, *wanted.pools)}

    def filled(part: Machines) -> Machines:
        own = declared.get(part.name, part)
        gpus = own.gpus if part.gpus is None else part.gpus
        return replace(part, instance_type=part.instance_type or own.instance_type, gpus=gpus)

    return replace(state, control_plane=filled(state.control_plane), pools=tuple(map(filled, state.pools)))


def gpu_warnings(state: State, identity: Identity) -> list[str]:
    if state.pools and all(pool.gpus == 0 for pool in state.pools):
        return [f"No worker of {identity.title} has an NVIDIA GPU."]
    names = dict.fromkeys(pool.instance_type for pool in state.pools if pool.instance_type and pool.gpus is None)
    return [
        f"The number of GPUs in the instance type {name} is not known. Set "
        f"workers.gpus_per_node.{near_names(name, GPUS[identity.platform])}"
        for name in names
    ]


def unreadiness(live: State | None, target: State, identity: Identity) -> str | None:
    """Just after a change the CLI still says running, so the sizes count too. None once the cluster is ready."""
    if live is None:
        raise TaskFailed(f"The {identity.title} has disappeared from the management cluster.")
    if live.status in (*FAILED, "deleting"):
        raise TaskFailed(f"The {identity.title} will not become ready: {progress(live)}. See: tanzu cluster get.")
    return None if _is_ready(live) and shows(live, target) else progress(live)


def shows(live: State, target: State) -> bool:
    return all(size in (None, live.sizes.get(name)) for name, size in target.sizes.items())


def progress(live: State) -> str:
    counts = (f"{part.name} has {part.ready} of {part.replicas} nodes ready" for part in live.parts if part.replicas)
    return "; ".join([f"status {live.status or 'not reported'}", *counts])


def summary(state: State, wanted: Standalone) -> Json:
    """The `cluster` of tkg_cluster, where `vm_class` is the instance type."""
    declared = {pool.name for pool in wanted.pools}

    def counts(part: Machines) -> Json:
        return {"vm_class": part.instance_type, "replicas": part.replicas, "ready_replicas": part.ready}

    def pool_summary(pool: Machines) -> Json:
        has_gpu = pool.name in declared if pool.gpus is None else pool.gpus > 0
        return {"name": pool.name, **counts(pool), "gpu": has_gpu, "gpus_per_node": pool.gpus}

    return {
        "name": wanted.identity.name,
        "namespace": wanted.identity.namespace,
        "platform": wanted.identity.platform,
        "status": state.status,
        "version": state.version,
        "ready": _is_ready(state),
        "endpoint": state.endpoint,
        "storage_class": None,
        "control_plane": counts(state.control_plane),
        "node_pools": [pool_summary(pool) for pool in sorted(state.pools, key=lambda pool: natural_key(pool.name))],
    }


def diff_view(state: State | None) -> Json:
    return {"nodes": state.sizes} if state else {}


def _is_ready(state: State) -> bool:
    return state.status == "running" and all(part.ready == part.replicas for part in state.parts)


def _system(node: Json) -> tuple[str | None, str | None]:
    image = str(dig(node, "status", "nodeInfo", "osImage") or "")
    ubuntu = re.match(r"Ubuntu ([0-9]+\.[0-9]+)", image)
    return ("ubuntu", ubuntu[1]) if ubuntu else (image or None, None)


def _refuse_what_scaling_cannot_do(live: State, wanted: Standalone) -> None:
    title, known = wanted.identity.title, [version for version in (live.version, live.release) if version]
    if wanted.version and known and not any(version_matches(wanted.version, version) for version in known):
        raise Unsupported(
            f"The {title} runs {live.version}, not {wanted.version}. Upgrade it with tanzu cluster upgrade, or remove "
            "the option version."
        )
    differences = list(_differences(live, wanted))
    if differences:
        raise Unsupported(
            f"The machines of {title} are not as declared: {'; '.join(differences)}. This module cannot replace "
            "machines. Declare the existing settings, or delete the cluster and create it again."
        )


def _differences(live: State, wanted: Standalone) -> Iterator[str]:
    declared = {part.name: part for part in (wanted.control_plane, *wanted.pools)}
    for part in (part for part in live.parts if part.name in declared):
        for key in ("instance_type", "os_name", "os_version"):
            actual, asked = getattr(part, key), getattr(declared[part.name], key)
            # Only Ubuntu's name is the same on a Node and in the configuration.
            if actual and asked and actual.lower() != asked.lower() and (key != "os_name" or asked == "ubuntu"):
                yield f"{part.name} has {actual}, not {asked}"
    if wanted.file.cluster and live.status != "creating":
        yield from (f"there is no pool {name}" for name in declared if name not in live.sizes)


def _pool_sizes(live: State, wanted: Standalone) -> dict[str, int | None]:
    """A total moves one node at a time, so that growing never takes a node from any pool."""
    if not wanted.enforces_workers:
        return {}
    if wanted.workers is None:
        return {pool.name: pool.replicas for pool in wanted.pools}
    names = [pool.name for pool in wanted.pools]
    sizes = {pool.name: pool.replicas or 0 for pool in live.pools if pool.name in names}
    if not sizes:
        if live.status == "creating":
            return {}
        raise PreconditionFailed(f"The {wanted.identity.title} has none of the pools {listing(names)} to scale.")
    in_use = sum(size > 0 for size in sizes.values())
    if wanted.workers < in_use:
        raise InvalidInput(f"The {wanted.identity.title} needs at least {in_use} workers, one for each of its pools.")
    while sum(sizes.values()) < wanted.workers:
        sizes[min(sizes, key=sizes.__getitem__)] += 1
    while sum(sizes.values()) > wanted.workers:
        sizes[max(reversed(sizes), key=sizes.__getitem__)] -= 1
    return dict(sizes)
