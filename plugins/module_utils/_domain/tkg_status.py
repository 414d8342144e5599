"""How far a workload cluster has come, and how it is reported."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from .documents import Json, condition, dig, explanation, is_terminating, label, name_of
from .text import natural_key
from .tkg_catalog import Catalog
from .tkg_change import GPU_TAINT
from .tkg_topology import Pool, Topology, read_topology

CLUSTER_LABEL = "cluster.x-k8s.io/cluster-name"
POOL_LABEL = "topology.cluster.x-k8s.io/deployment-name"


@dataclass(frozen=True)
class Observed:
    """A Cluster and its MachineDeployments, which are None for a user who may not list them."""

    cluster: Json
    deployments: Sequence[Json] | None

    def deployment(self, pool: str) -> Json | None:
        return next((item for item in self.deployments or () if label(item, POOL_LABEL) == pool), None)


def unreadiness(observed: Observed) -> str | None:
    """Why the cluster is not yet what its manifest asks for. None once it is."""
    cluster = observed.cluster
    if is_terminating(cluster):
        return "the cluster is being deleted"
    if _is_stale(cluster, cluster.get("status") or {}):
        return "the Supervisor has not yet acted on the latest change"
    topology = read_topology(cluster)
    reasons = [
        *_shortfall("the control plane", topology.control_plane_replicas, _counts(cluster, "controlPlane")),
        *_worker_reasons(observed, topology),
        *_condition_reasons(cluster),
    ]
    return "; ".join(reasons) or None


def summary(
    name: str,
    namespace: str,
    topology: Topology,
    observed: Observed | None,
    catalog: Catalog,
    gpu_pools: Collection[str],
) -> Json:
    """`topology` is the planned one in check mode, and `observed` is None for a cluster that does not exist yet."""
    cluster = observed.cluster if observed else {}
    endpoint = dig(cluster, "spec", "controlPlaneEndpoint") or {}

    def pool_summary(pool: Pool) -> Json:
        deployment = observed.deployment(pool.name) if observed else None
        is_tainted = any(taint.get("key") == GPU_TAINT["key"] for taint in pool.taints)
        has_gpu = (catalog.vm_class_has_gpu or {}).get(pool.vm_class or "", False)
        return {
            "name": pool.name,
            "vm_class": pool.vm_class,
            "replicas": dig(deployment, "spec", "replicas") if pool.replicas is None else pool.replicas,
            "ready_replicas": _ready(dig(deployment, "status")),
            "gpu": pool.name in gpu_pools or is_tainted or has_gpu,
        }

    return {
        "name": name,
        "namespace": namespace,
        "version": topology.version or None,
        "ready": observed is not None and topology == read_topology(cluster) and unreadiness(observed) is None,
        "endpoint": f"{endpoint['host']}:{endpoint.get('port')}" if endpoint.get("host") else None,
        "storage_class": topology.storage_class,
        "control_plane": {
            "vm_class": topology.control_plane_class,
            "replicas": topology.control_plane_replicas,
            "ready_replicas": _ready(_counts(cluster, "controlPlane")),
        },
        "node_pools": [pool_summary(pool) for pool in sorted(topology.pools, key=lambda pool: natural_key(pool.name))],
    }


def observed_summary(observed: Observed, catalog: Catalog, gpu_pools: Collection[str] = ()) -> Json:
    cluster = observed.cluster
    namespace = cluster["metadata"]["namespace"]
    return summary(name_of(cluster), namespace, read_topology(cluster), observed, catalog, gpu_pools)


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
        counts = _counts(observed.cluster, "workers")
        sizes = [pool.replicas for pool in topology.pools]
        if counts is None and any(sizes):
            yield "the Cluster reports no worker counts, and this user may not list MachineDeployments"
        total = dig(counts, "desiredReplicas") if None in sizes else sum(size or 0 for size in sizes)
        yield from _shortfall("the cluster", total, counts)
        return
    for pool in topology.pools:
        deployment = observed.deployment(pool.name)
        if deployment is None or _is_stale(deployment, deployment.get("status") or {}):
            yield f"pool {pool.name} is being set up"
        else:
            size = dig(deployment, "spec", "replicas") if pool.replicas is None else pool.replicas
            yield from _shortfall(f"pool {pool.name}", size, deployment["status"])
    for deployment in observed.deployments:
        name = label(deployment, POOL_LABEL)
        if name and topology.pool(name) is None:
            yield f"pool {name} is being removed"


def _shortfall(what: str, size: int | None, counts: Json | None) -> Iterator[str]:
    if size is None or counts is None:
        return
    total, ready = counts.get("replicas", 0), _ready(counts)
    current = counts.get("upToDateReplicas", counts.get("updatedReplicas", total))
    if total > size:
        yield f"{what} still has {total} nodes for {size} wanted"
    elif ready != size:
        yield f"{what} has {ready} of {size} nodes ready"
    elif current != size:
        yield f"{what} has {current} of {size} nodes up to date"


def _counts(cluster: Json, part: str) -> Json | None:
    counts: Json | None = dig(cluster, "status", part) or dig(cluster, "status", "v1beta2", part)
    return counts


def _ready(counts: Json | None) -> int | None:
    # Kubernetes leaves a count of zero out.
    return None if counts is None else int(counts.get("readyReplicas", 0))


def _is_stale(document: Json, status: Json) -> bool:
    return bool(status.get("observedGeneration", 0) < document["metadata"].get("generation", 1))
