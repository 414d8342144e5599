"""How far a workload cluster has come, and how it is reported."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from .._core.documents import Json, condition, dig, explanation, holds, is_terminating, name_of
from .._core.errors import PreconditionFailed
from .._core.text import natural_key
from .catalog import Catalog
from .change import ClusterChange
from .cluster import version_numbers
from .nodes import pool_of, replacement
from .os_image import has_gpu_taint
from .target import system_of
from .tkc import is_tkc, topology_of
from .topology import Pool, Topology

CLUSTER_LABEL = "cluster.x-k8s.io/cluster-name"
ONLY_PLANNED = "the change has not been made yet"
BEING_DELETED = "the cluster is being deleted"
NOT_ACTED_ON = "the Supervisor has not yet acted on the latest change"


@dataclass(frozen=True)
class Observed:
    """A Cluster or TanzuKubernetesCluster, and its MachineDeployments, or None if those are unreadable or useless.

    `behind` is the Cluster that carries out a TanzuKubernetesCluster, if it can be read and has a topology.
    """

    cluster: Json
    deployments: Sequence[Json] | None
    behind: Json | None = None

    def deployment(self, pool: str) -> Json | None:
        return next((item for item in self.deployments or () if pool_of(item) == pool), None)

    def counts(self, part: str) -> Json | None:
        status = (self.behind or self.cluster).get("status")
        counts: Json | None = dig(status, part) or dig(status, "v1beta2", part)
        return counts

    def size(self, pool: Pool) -> int | None:
        if pool.replicas is not None:
            return pool.replicas
        size: int | None = dig(self.deployment(pool.name), "spec", "replicas")
        stored = topology_of(self.cluster).pool(pool.name)
        if pool.autoscale is None or (size is not None and stored and stored.autoscale == pool.autoscale):
            return size
        return min(max(size or 0, pool.autoscale.min_replicas), pool.autoscale.max_replicas)


def unreadiness(observed: Observed) -> str | None:
    """Why the cluster is not yet what its manifest asks for. None once it is."""
    cluster, topology = observed.cluster, topology_of(observed.cluster)
    if is_terminating(cluster):
        return BEING_DELETED
    if not _is_acted_on(observed, topology):
        return NOT_ACTED_ON
    reasons = [
        *_shortfall("the control plane", topology.control_plane_replicas, observed.counts("controlPlane")),
        *_worker_reasons(observed, topology),
        *(_tkc_reasons(cluster, topology) if is_tkc(cluster) else _condition_reasons(cluster)),
        *(_condition_reasons(observed.behind) if observed.behind else ()),
    ]
    # A machine's trouble shows on its pool and on the cluster, and once is enough.
    troubles = [text for text in _machine_troubles(observed) if not any(text in reason for reason in reasons)]
    return "; ".join(dict.fromkeys([*reasons, *troubles])) if reasons else None


def refuse_second_upgrade(observed: Observed, change: ClusterChange, title: str) -> None:
    current = change.current
    if current is None or change.target.version == current.version:
        return
    if not _is_at(dig(observed.cluster, "status", "version"), current) or not all(
        _is_at(_version(item), current) for item in observed.deployments or ()
    ):
        raise PreconditionFailed(
            f"The upgrade of {title} to {current.version} is still running. Wait until the cluster is ready, then "
            f"upgrade to {change.target.version}."
        )


def shows_behind_tkc(change: ClusterChange) -> bool:
    """Whether `unreadiness` can see in the Cluster behind a TanzuKubernetesCluster that the change is under way."""
    current, target = change.current or change.target, change.target
    has_moved = any(pool.zone != (current.pool(pool.name) or pool).zone for pool in target.pools)
    return current.variables == target.variables and not has_moved


def summary(
    name: str,
    namespace: str,
    topology: Topology,
    observed: Observed | None,
    catalog: Catalog,
    gpu_pools: Collection[str],
) -> Json:
    """`topology` is the planned one in check mode, and `observed` is None for a cluster that does not exist yet."""
    seen = observed or Observed({}, None)
    endpoints = [
        dig(seen.cluster, "spec", "controlPlaneEndpoint"),
        *(dig(seen.cluster, "status", "apiEndpoints") or ()),
    ]
    endpoint: Json = next((item for item in endpoints if item), {})
    waiting_for = unreadiness(observed) if observed and topology == topology_of(seen.cluster) else ONLY_PLANNED
    nodes = (topology.control_plane_replicas or 0) + sum(seen.size(pool) or 0 for pool in topology.pools)

    def pool_summary(pool: Pool) -> Json:
        return {
            "name": pool.name,
            "vm_class": pool.vm_class,
            "replicas": seen.size(pool),
            "ready_replicas": _ready(dig(seen.deployment(pool.name), "status")),
            "gpu": pool.name in gpu_pools or has_gpu_taint(pool) or bool(catalog.has_gpu(pool.vm_class)),
            "gpus_per_node": catalog.gpus(pool.vm_class),
        }

    return {
        "name": name,
        "namespace": namespace,
        "api_version": catalog.api_version if observed is None else seen.cluster["apiVersion"].rpartition("/")[2],
        "version": topology.version or None,
        "ready": waiting_for is None,
        "waiting_for": waiting_for,
        "nodes": nodes,
        "ready_nodes": nodes if waiting_for is None else _finished_nodes(seen, topology) if observed else 0,
        "endpoint": f"{endpoint['host']}:{endpoint.get('port')}" if endpoint.get("host") else None,
        "storage_class": topology.storage_class,
        "control_plane": {
            "vm_class": topology.control_plane_class,
            "replicas": topology.control_plane_replicas,
            "ready_replicas": _ready(seen.counts("controlPlane")),
        },
        "node_pools": [pool_summary(pool) for pool in sorted(topology.pools, key=lambda pool: natural_key(pool.name))],
    }


def observed_summary(observed: Observed, catalog: Catalog, gpu_pools: Collection[str] = ()) -> Json:
    cluster = observed.cluster
    namespace = cluster["metadata"]["namespace"]
    return summary(name_of(cluster), namespace, topology_of(cluster), observed, catalog, gpu_pools)


def has_moved_on(cluster: Json, ready_nodes: int) -> bool:
    """Whether the ready nodes differ from `ready_nodes` by a tenth of the cluster, which limits progress reports."""
    return cluster["ready_nodes"] is not None and 10 * abs(cluster["ready_nodes"] - ready_nodes) >= cluster["nodes"]


def node_changes(change: ClusterChange, observed: Observed | None, catalog: Catalog) -> list[Json]:
    """For each pool that gains, loses or replaces nodes, what that asks of the hosts."""
    seen, current, target = observed or Observed({}, None), change.current, change.target
    rows = []
    for name in sorted({pool.name for pool in (*target.pools, *(current.pools if current else ()))}, key=natural_key):
        old, new = current.pool(name) if current else None, target.pool(name)
        before, after = ((seen.size(pool) or 0) if pool else 0 for pool in (old, new))
        replaced = bool(new and before and after and replacement(current, target, name))
        system = system_of(new, target, catalog) if new else None
        if replaced or before != after:
            rows.append(
                {
                    "pool": name,
                    "vm_class_before": old.vm_class if old else None,
                    "vm_class": new.vm_class if new else None,
                    "os": system.name if system else None,
                    "zone": new.zone if new else None,
                    "nodes_before": before,
                    "nodes": after,
                    "replaced": replaced,
                    "starts_nodes": replaced or after > before,
                    # One spare node is enough for any max_surge, and none is needed if a node may be unavailable.
                    "needs_spare_node": bool(new and replaced and new.max_unavailable in (None, 0, "0%")),
                }
            )
    return rows


def _is_acted_on(observed: Observed, topology: Topology) -> bool:
    """A TanzuKubernetesCluster's status does not say which generation it is about, but the Cluster behind it does."""
    if not is_tkc(observed.cluster):
        return not _is_stale(observed.cluster, observed.cluster.get("status") or {})
    if observed.behind is None:
        return True
    copy = topology_of(observed.behind)
    return (
        not _is_stale(observed.behind, observed.behind.get("status") or {})
        and _is_at(copy.version, topology)
        and (copy.storage_class, copy.control_plane_class) == (topology.storage_class, topology.control_plane_class)
        and copy.control_plane_replicas == topology.control_plane_replicas
        and all(_facts(pool) <= _facts(copy.pool(pool.name)) for pool in topology.pools)
    )


def _facts(pool: Pool | None) -> set[tuple[object, ...]]:
    if pool is None:
        return set()
    return {
        (pool.vm_class, pool.replicas),
        *(("os", *term) for term in pool.os.items()),
        *(("label", *item) for item in pool.labels.items()),
        *(("taint", taint.get("key"), taint["value"], taint.get("effect")) for taint in pool.taints),
        *(("volume", volume.name, volume.mount_path, volume.capacity) for volume in pool.volumes),
    }


def _tkc_reasons(tkc: Json, topology: Topology) -> Iterator[str]:
    status = tkc.get("status") or {}
    if status.get("phase") != "running":
        yield f"the phase is {status.get('phase') or 'not reported yet'}"
    if not _is_at(status.get("version"), topology):
        yield f"it still runs {status['version']}"
    for kind in ("ControlPlaneReady", "NodePoolsReady", "NodesHealthy", "Ready"):
        state = condition(tkc, kind)
        if state and state.get("status") != "True":
            yield f"{kind} is {state.get('status')} ({explanation(state) or 'no reason given'})"
            return


def _condition_reasons(cluster: Json) -> Iterator[str]:
    overall = "Ready" if cluster["apiVersion"].endswith("v1beta1") else "Available"
    if not condition(cluster, overall):
        yield f"the condition {overall} is not reported yet"
    for kind in ("TopologyReconciled", overall):
        status = condition(cluster, kind)
        if status and status.get("status") != "True":
            yield f"{kind} is {status.get('status')} ({explanation(status) or 'no reason given'})"
        elif "observedGeneration" in status and _is_stale(cluster, status):
            yield f"{kind} dates from before the latest change"
    if dig(cluster, "status", "failureMessage"):
        yield cluster["status"]["failureMessage"]


def _worker_reasons(observed: Observed, topology: Topology) -> Iterator[str]:
    if observed.deployments is None:
        counts, sizes = observed.counts("workers"), [pool.replicas for pool in topology.pools]
        total = dig(counts, "desiredReplicas") if None in sizes else sum(size or 0 for size in sizes)
        if counts is None and is_tkc(observed.cluster):
            workers = dig(observed.cluster, "status", "totalWorkerReplicas") or 0
            yield from [f"it has {workers} workers instead of {total}"] if total not in (None, workers) else []
        elif counts is None and any(observed.size(pool) for pool in topology.pools):
            yield "the Cluster reports no worker counts, and this user may not list MachineDeployments"
        yield from _shortfall("the cluster", total, counts)
        return
    for pool in topology.pools:
        deployment = observed.deployment(pool.name)
        if deployment is None or _is_stale(deployment, deployment.get("status") or {}):
            yield f"pool {pool.name} is being set up"
        elif not _is_at(_version(deployment), topology):
            yield f"pool {pool.name} still runs {_version(deployment)}"
        else:
            size = dig(deployment, "spec", "replicas") if pool.replicas is None else pool.replicas
            yield from _shortfall(f"pool {pool.name}", size, deployment["status"])
    for name in filter(None, map(pool_of, observed.deployments)):
        if topology.pool(name) is None:
            yield f"pool {name} is being removed"


def _machine_troubles(observed: Observed) -> Iterator[str]:
    for deployment in observed.deployments or ():
        for kind in ("MachinesReady", "MachineSetReady"):
            state = condition(deployment, kind)
            if state.get("status") == "False" and state.get("message"):
                yield " ".join(state["message"].split())


def _finished_nodes(observed: Observed, topology: Topology) -> int | None:
    """Nodes that are ready and will stay: one that waits for its replacement does not count."""

    def finished(counts: Json, size: int) -> int:
        outdated = counts.get("replicas", 0) - _up_to_date(counts)
        return min(max(int(counts.get("readyReplicas", 0) - outdated), 0), size)

    size, counts = topology.control_plane_replicas or 0, observed.counts("controlPlane")
    count = finished(counts, size) if counts else size * holds(observed.cluster, "ControlPlaneReady")
    if observed.deployments is None:
        workers = observed.counts("workers")
        return count + finished(workers, workers.get("desiredReplicas", 0)) if workers else None
    for pool in topology.pools:
        deployment = observed.deployment(pool.name)
        if deployment and _is_at(_version(deployment), topology):
            count += finished(deployment.get("status") or {}, observed.size(pool) or 0)
    return count


def _version(deployment: Json) -> str | None:
    version: str | None = dig(deployment, "spec", "template", "spec", "version")
    return version


def _is_at(version: str | None, topology: Topology) -> bool:
    """Also true if the version is not reported. Each object spells the part after the numbers in its own way."""
    wanted = version_numbers(topology.version)
    return not version or version_numbers(version)[: len(wanted)] == wanted


def _shortfall(what: str, size: int | None, counts: Json | None) -> Iterator[str]:
    if size is None or counts is None:
        return
    total, ready = counts.get("replicas", 0), _ready(counts)
    current = _up_to_date(counts)
    if total > size:
        yield f"{what} still has {total} nodes instead of {size}"
    elif ready != size:
        yield f"{what} has {ready} of {size} nodes ready"
    elif current != size:
        yield f"{what} has {current} of {size} nodes up to date"


def _up_to_date(counts: Json) -> int:
    return int(next((counts[key] for key in ("upToDateReplicas", "updatedReplicas", "replicas") if key in counts), 0))


def _ready(counts: Json | None) -> int | None:
    # Kubernetes leaves a count of zero out.
    return None if counts is None else int(counts.get("readyReplicas", 0))


def _is_stale(document: Json, status: Json) -> bool:
    return bool(status.get("observedGeneration", 0) < document["metadata"].get("generation", 1))
