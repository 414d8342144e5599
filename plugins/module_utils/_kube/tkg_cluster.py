"""Workload clusters on a Supervisor, and what their namespace offers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._domain.documents import Json, is_terminating, label, name_of
from .._domain.errors import NotFound, TaskFailed, Unsupported
from .._domain.text import natural_key, near_names
from .._domain.tkg_catalog import (
    PUBLIC_NAMESPACE,
    Catalog,
    cluster_class_of,
    shows_gpu,
    storage_classes_in,
    usable_releases,
)
from .._domain.tkg_change import plan_cluster, request_body
from .._domain.tkg_cluster import WantedCluster
from .._domain.tkg_status import CLUSTER_LABEL, Observed, unreadiness
from .._domain.tkg_topology import API_GROUP, API_VERSIONS
from .._waiting import wait_until
from .client import Conflict, Kube

ATTEMPTS_AFTER_CONFLICTS = 5
RELEASE_KINDS = (("kubernetes.vmware.com", "kubernetesreleases"), ("run.tanzu.vmware.com", "tanzukubernetesreleases"))


def cluster_api_version(kube: Kube) -> str:
    served = kube.versions(API_GROUP)
    for version in API_VERSIONS:
        if version in served:
            return version
    raise Unsupported(
        f"{kube.access.server} serves no {API_GROUP} {' or '.join(API_VERSIONS)}. "
        "Connect to a Supervisor of vSphere 8 or later, not to a workload cluster."
    )


def cluster_names(kube: Kube, namespace: str) -> list[str]:
    return [name_of(item) for item in kube.items(_path(cluster_api_version(kube), namespace, "clusters"))]


def read_vm_classes(kube: Kube, namespace: str) -> Catalog:
    """The part of the catalog that reporting needs."""
    version = next(iter(kube.versions("vmoperator.vmware.com")), None)
    path = f"/apis/vmoperator.vmware.com/{version}/namespaces/{namespace}/virtualmachineclasses"
    classes = kube.readable_items(path) if version else None
    if (
        not classes
        and version
        and "virtualmachineclasses" not in _namespaced_kinds(kube, f"vmoperator.vmware.com/{version}")
    ):
        # On early vSphere 8 the classes belong to the whole Supervisor.
        classes = None
    has_gpu = None if classes is None else {name_of(item): shows_gpu(item) for item in classes}
    return Catalog(cluster_api_version(kube), vm_class_has_gpu=has_gpu)


def read_catalog(kube: Kube, namespace: str, namespace_exists: bool) -> Catalog:
    if namespace_exists:
        catalog = replace(read_vm_classes(kube, namespace), storage_classes=_storage_classes(kube, namespace))
    else:
        catalog = Catalog(cluster_api_version(kube), vm_class_has_gpu={}, storage_classes=frozenset())
    cluster_classes = [
        cluster_class_of(item, namespace)
        for home in (namespace, PUBLIC_NAMESPACE)
        for item in kube.readable_items(_path(catalog.api_version, home, "clusterclasses")) or ()
    ]
    return replace(catalog, cluster_classes=cluster_classes, releases=_releases(kube))


def observe(kube: Kube, catalog: Catalog, wanted: WantedCluster) -> Observed | None:
    cluster = kube.find(_cluster_path(catalog, wanted))
    if cluster is None:
        return None
    path = _path(catalog.api_version, wanted.namespace, "machinedeployments")
    return Observed(cluster, kube.readable_items(path, f"{CLUSTER_LABEL}={wanted.name}"))


def observe_all(kube: Kube, catalog: Catalog, namespace: str, names: Sequence[str] | None) -> list[Observed]:
    clusters = {name_of(item): item for item in kube.items(_path(catalog.api_version, namespace, "clusters"))}
    for name in names or ():
        if name not in clusters:
            raise NotFound(f"Namespace {namespace} has no cluster '{name}'.{near_names(name, clusters)}")
    deployments = kube.readable_items(_path(catalog.api_version, namespace, "machinedeployments"))

    def own(name: str) -> list[Json] | None:
        return None if deployments is None else [item for item in deployments if label(item, CLUSTER_LABEL) == name]

    return [Observed(clusters[name], own(name)) for name in sorted(names or clusters, key=natural_key)]


def write_cluster(kube: Kube, catalog: Catalog, wanted: WantedCluster, dry_run: bool = False) -> None:
    """The Supervisor's controllers write to a Cluster all the time, so each attempt starts from a new read."""
    path = _cluster_path(catalog, wanted)
    for attempts_left in reversed(range(ATTEMPTS_AFTER_CONFLICTS)):
        cluster = kube.find(path)
        change = plan_cluster(cluster, wanted, catalog)
        if not change.lines:
            return
        body = request_body(cluster, change.target, wanted, catalog)
        try:
            if cluster is None:
                kube.create(_path(catalog.api_version, wanted.namespace, "clusters"), body, dry_run)
            else:
                kube.patch(path, body, dry_run)
        except Conflict:
            if not attempts_left:
                raise
        else:
            return


def delete_cluster(kube: Kube, catalog: Catalog, wanted: WantedCluster, dry_run: bool = False) -> None:
    kube.delete(_cluster_path(catalog, wanted), dry_run)


def confirm_cluster(kube: Kube, catalog: Catalog, wanted: WantedCluster, timeout: int | None) -> Observed:
    """The cluster as stored; with a timeout, once it is ready."""

    def read() -> Observed:
        observed = observe(kube, catalog, wanted)
        if observed is None or is_terminating(observed.cluster):
            raise TaskFailed(f"Someone deleted {wanted.title} while this task ran.")
        return observed

    observed = read()
    lost = plan_cluster(observed.cluster, wanted, catalog).lines
    if lost:
        raise TaskFailed(f"The Supervisor accepted the change but did not keep it. Still to do: {'; '.join(lost)}.")
    return observed if timeout is None else wait_until(read, unreadiness, f"{wanted.title} to be ready", timeout)


def confirm_deletion(kube: Kube, catalog: Catalog, wanted: WantedCluster, timeout: int | None) -> None:
    def pending(observed: Observed | None) -> str | None:
        if observed is None:
            return None
        if not is_terminating(observed.cluster):
            raise TaskFailed(f"The {wanted.title} exists again after its deletion. Something else creates it.")
        finalizers = ", ".join(observed.cluster["metadata"].get("finalizers") or ())
        return None if timeout is None else f"it is still being deleted (finalizers: {finalizers or 'none'})"

    wait_until(lambda: observe(kube, catalog, wanted), pending, f"{wanted.title} to be gone", timeout or 0)


def _path(api_version: str, namespace: str, plural: str) -> str:
    return f"/apis/{API_GROUP}/{api_version}/namespaces/{namespace}/{plural}"


def _cluster_path(catalog: Catalog, wanted: WantedCluster) -> str:
    return f"{_path(catalog.api_version, wanted.namespace, 'clusters')}/{wanted.name}"


def _namespaced_kinds(kube: Kube, group_version: str) -> set[str]:
    return {
        item["name"] for item in (kube.find(f"/apis/{group_version}") or {}).get("resources", ()) if item["namespaced"]
    }


def _storage_classes(kube: Kube, namespace: str) -> frozenset[str] | None:
    quotas = kube.readable_items(f"/api/v1/namespaces/{namespace}/resourcequotas")
    assigned = storage_classes_in(quotas or ())
    version = None if assigned else next(iter(kube.versions("cns.vmware.com")), None)
    if version is None:
        return None if quotas is None else assigned
    # Newer Supervisors may record an assignment only in a kind of their own.
    path = f"/apis/cns.vmware.com/{version}/namespaces/{namespace}/storagepolicyquotas"
    return frozenset() if quotas is not None and kube.readable_items(path) == [] else None


def _releases(kube: Kube) -> list[str] | None:
    for group, plural in RELEASE_KINDS:
        for version in kube.versions(group):
            releases = kube.readable_items(f"/apis/{group}/{version}/{plural}")
            if releases:
                return usable_releases(releases)
    return None
