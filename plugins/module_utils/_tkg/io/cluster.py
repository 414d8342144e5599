"""Workload clusters on a Supervisor, of either kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from ..._core.documents import Json, dig, is_terminating, label, name_of
from ..._core.errors import GpuopsError, NotFound, TaskFailed, TimedOut
from ..._core.io.waiting import wait_until
from ..._core.text import natural_key, near_names
from ..._kube.io.client import Conflict, Kube
from ..catalog import Catalog
from ..change import ClusterChange, plan_cluster, request_body
from ..cluster import WantedCluster
from ..egress import without_logins
from ..nodes import Nodes, nodes_by_pool, pool_of
from ..status import (
    BEING_DELETED,
    CLUSTER_LABEL,
    Observed,
    has_moved_on,
    observed_summary,
    shows_behind_tkc,
    unreadiness,
)
from ..tkc import is_tkc
from .discovery import Api, Served, discover, find_if_readable

ATTEMPTS_AFTER_CONFLICTS = 5
SECONDS_FOR_A_ROLLOUT_TO_SHOW = 30


def cluster_names(kube: Kube, namespace: str) -> list[str]:
    return list(_all_clusters(kube, discover(kube), namespace)[0])


def observe(kube: Kube, api: Api, wanted: WantedCluster) -> Observed | None:
    cluster = kube.find(api.path(wanted))
    if cluster is None:
        return None
    behind = _behind(kube, api, wanted)
    deployments = _deployments(kube, api.served, wanted.namespace, f"{CLUSTER_LABEL}={wanted.name}")
    return _observed(cluster, deployments, behind)


def observe_all(kube: Kube, served: Served, namespace: str, names: Sequence[str] | None) -> list[Observed]:
    clusters, behind = _all_clusters(kube, served, namespace)
    for name in names or ():
        if name not in clusters:
            raise NotFound(f"Namespace {namespace} has no cluster '{name}'.{near_names(name, clusters)}")
    deployments = _deployments(kube, served, namespace)

    def own(name: str) -> list[Json] | None:
        return None if deployments is None else [item for item in deployments if label(item, CLUSTER_LABEL) == name]

    return [
        _observed(clusters[name], own(name), behind.get(name)) for name in sorted(names or clusters, key=natural_key)
    ]


def read_nodes(kube: Kube, api: Api, wanted: WantedCluster, observed: Observed) -> Nodes:
    """Empty if this user may not list Machines."""
    path, labels = api.served.machine_objects(wanted.namespace, "machines"), f"{CLUSTER_LABEL}={wanted.name}"
    machines = kube.readable_items(path, labels) if api.served.machines else None
    return nodes_by_pool(machines or (), observed.deployments or ())


def write_cluster(kube: Kube, api: Api, catalog: Catalog, wanted: WantedCluster, dry_run: bool = False) -> None:
    """The Supervisor's controllers write to a Cluster all the time, so each attempt starts from a new read."""
    path = api.path(wanted)
    for attempts_left in reversed(range(ATTEMPTS_AFTER_CONFLICTS)):
        cluster = kube.find(path)
        change = plan_cluster(cluster, wanted, catalog)
        if not change.lines:
            return
        body = request_body(cluster, change.target, wanted, catalog)
        try:
            if change.secret:
                # The Secret must not be left behind by a cluster that the Supervisor then refuses.
                _send(kube, api, wanted, cluster, body, dry_run=True)
                _store_secret(kube, change.secret, dry_run)
            _send(kube, api, wanted, cluster, body, dry_run)
        except Conflict:
            if not attempts_left:
                raise
        except GpuopsError as error:
            # A webhook quotes the value that it refuses, which may be a proxy with a login.
            error.message = without_logins(error.message)
            raise
        else:
            return


def delete_cluster(kube: Kube, api: Api, wanted: WantedCluster, dry_run: bool = False) -> None:
    kube.delete(api.path(wanted), dry_run)


def confirm_cluster(
    kube: Kube, api: Api, catalog: Catalog, wanted: WantedCluster, timeout: int | None, change: ClusterChange
) -> Observed:
    """The cluster as stored; with a timeout, once it is ready."""

    last: list[Observed] = []

    def read() -> Observed:
        observed = observe(kube, api, wanted)
        if observed is None or is_terminating(observed.cluster):
            raise TaskFailed(f"Someone deleted {wanted.title} while this task ran.")
        last[:] = [observed]
        return observed

    observed = read()
    lost = plan_cluster(observed.cluster, wanted, catalog).lines
    if lost:
        raise TaskFailed(f"The Supervisor accepted the change but did not keep it. Still to do: {'; '.join(lost)}.")
    if change.replaces_nodes and api.is_tkc and (observed.behind is None or not shows_behind_tkc(change)):
        # Nothing here says which generation a status is about, so "ready" counts only after the rollout has shown.
        with suppress(TimedOut):
            observed = wait_until(
                read, lambda seen: None if unreadiness(seen) else "ready", "a rollout", SECONDS_FOR_A_ROLLOUT_TO_SHOW
            )
    try:
        return observed if timeout is None else wait_until(read, unreadiness, f"{wanted.title} to be ready", timeout)
    except TimedOut as error:
        seen = observed_summary(last[0], catalog)
        count = "" if seen["ready_nodes"] is None else f" It has {seen['ready_nodes']} of {seen['nodes']} nodes ready."
        raise TimedOut(f"{error.message}{count} Run again to continue waiting.") from None


def confirm_deletion(kube: Kube, api: Api, wanted: WantedCluster, timeout: int | None) -> None:
    def pending(cluster: Json | None) -> str | None:
        if cluster is None:
            return None
        if not is_terminating(cluster) and is_tkc(cluster) == api.is_tkc:
            raise TaskFailed(f"The {wanted.title} exists again after its deletion. Something else creates it.")
        finalizers = ", ".join(cluster["metadata"].get("finalizers") or ())
        return None if timeout is None else f"it is still being deleted (finalizers: {finalizers or 'none'})"

    def read() -> Json | None:
        return kube.find(api.path(wanted)) or _behind(kube, api, wanted)

    wait_until(read, pending, f"{wanted.title} to be gone", timeout or 0)


def wait_for_progress(
    read: Callable[[], list[Json]], namespace: str, are_named: bool, seen: int | None, timeout: int
) -> list[Json]:
    """The summaries once all are ready or, with `seen`, once a cluster's ready nodes differ enough from `seen`.

    A cluster that is being deleted fails the wait only if the task named it.
    """
    last: list[Json] = []

    def pending(clusters: list[Json]) -> str | None:
        last[:] = clusters
        unready = [
            item for item in clusters if not item["ready"] and (are_named or item["waiting_for"] != BEING_DELETED)
        ]
        for item in unready:
            if item["waiting_for"] == BEING_DELETED:
                raise TaskFailed(f"The cluster {namespace}/{item['name']} is being deleted, so it will not be ready.")
        if seen is not None and any(has_moved_on(item, seen) for item in unready):
            return None
        return "; ".join(f"{item['name']}: {item['waiting_for']}" for item in unready) or None

    try:
        return wait_until(read, pending, f"clusters in namespace {namespace} to be ready", timeout)
    except TimedOut as error:
        raise TimedOut(error.message, {"clusters": last}) from None


def _send(kube: Kube, api: Api, wanted: WantedCluster, cluster: Json | None, body: Json, dry_run: bool) -> None:
    if cluster is None:
        kube.create(api.collection(wanted.namespace), body, dry_run)
    else:
        kube.patch(api.path(wanted), body, dry_run)


def _store_secret(kube: Kube, secret: Json, dry_run: bool) -> None:
    """Keeps the keys that it has."""
    collection = f"/api/v1/namespaces/{secret['metadata']['namespace']}/secrets"
    if kube.find(f"{collection}/{name_of(secret)}") is None:
        kube.create(collection, secret, dry_run)
    else:
        kube.patch(f"{collection}/{name_of(secret)}", {"data": secret["data"]}, dry_run)


def _all_clusters(kube: Kube, served: Served, namespace: str) -> tuple[dict[str, Json], dict[str, Json]]:
    """By name: the objects that users edit, and the Clusters behind those that are TanzuKubernetesClusters."""
    tkcs = clusters = None
    if served.tkc:
        tkcs = kube.readable_items(Api(served, served.tkc).collection(namespace))
    if served.cluster or tkcs is None:
        path = Api(served, served.cluster or str(served.tkc)).collection(namespace)
        clusters = kube.items(path) if tkcs is None else kube.readable_items(path)
    plain, wrappers = ({name_of(item): item for item in items or ()} for items in (clusters, tkcs))
    return {**plain, **wrappers}, {name: item for name, item in plain.items() if name in wrappers}


def _behind(kube: Kube, api: Api, wanted: WantedCluster) -> Json | None:
    version = api.served.cluster
    return find_if_readable(kube, Api(api.served, version).path(wanted)) if api.is_tkc and version else None


def _deployments(kube: Kube, served: Served, namespace: str, labels: str | None = None) -> list[Json] | None:
    return (
        kube.readable_items(served.machine_objects(namespace, "machinedeployments"), labels)
        if served.machines
        else None
    )


def _observed(cluster: Json, deployments: list[Json] | None, behind: Json | None) -> Observed:
    if is_tkc(cluster) and not any(map(pool_of, deployments or ())) and not dig(behind, "spec", "topology"):
        deployments = None
    return Observed(cluster, deployments, behind if dig(behind, "spec", "topology") else None)
