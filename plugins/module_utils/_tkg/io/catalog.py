"""What a vSphere Namespace offers to its clusters."""

from __future__ import annotations

from ..._core.documents import dig, name_of
from ..._kube.io.client import Kube
from ..catalog import PUBLIC_NAMESPACE, TKC_GROUP, Catalog, cluster_class_of, gpu_count, storage_classes_in
from ..cluster import WantedCluster
from ..release import Release, releases_of
from ..topology import API_GROUP
from .discovery import Api, kinds

VM_GROUP = "vmoperator.vmware.com"
STORAGE_GROUP = "cns.vmware.com"
ZONE_API = "topology.tanzu.vmware.com/v1alpha1"
RELEASE_KINDS = (("kubernetes.vmware.com", "kubernetesreleases"), (TKC_GROUP, "tanzukubernetesreleases"))


def read_catalog(kube: Kube, api: Api, wanted: WantedCluster, namespace_exists: bool) -> Catalog:
    namespace = wanted.namespace
    cluster_classes = [
        cluster_class_of(item, namespace)
        for home in (() if api.is_tkc else (namespace, PUBLIC_NAMESPACE))
        for item in kube.readable_items(f"/apis/{API_GROUP}/{api.version}/namespaces/{home}/clusterclasses") or ()
    ]
    return Catalog(
        api_version=api.version,
        cluster_classes=cluster_classes,
        vm_class_gpus=read_vm_classes(kube, namespace) if namespace_exists else {},
        storage_classes=_storage_classes(kube, namespace) if namespace_exists else frozenset(),
        releases=_releases(kube),
        zones=_zones(kube, namespace) if namespace_exists and any(pool.zone for pool in wanted.pools) else None,
    )


def read_vm_classes(kube: Kube, namespace: str) -> dict[str, int | None] | None:
    """For each class that is bound to the namespace, how many GPUs it has."""
    version = next(iter(kube.versions(VM_GROUP)), None)
    if version is None:
        return None
    classes = kube.readable_items(f"/apis/{VM_GROUP}/{version}/namespaces/{namespace}/virtualmachineclasses")
    if classes:
        return {name_of(item): gpu_count(item) for item in classes}
    served = kinds(kube, VM_GROUP, version)
    if served.get("virtualmachineclasses"):
        return None if classes is None else {}
    # On vSphere 7 and early 8 the classes belong to the whole Supervisor, and a namespace holds bindings.
    bindings = kube.readable_items(f"/apis/{VM_GROUP}/{version}/namespaces/{namespace}/virtualmachineclassbindings")
    if bindings is None or "virtualmachineclassbindings" not in served:
        return None
    shared = kube.readable_items(f"/apis/{VM_GROUP}/{version}/virtualmachineclasses")
    gpus = {name_of(item): gpu_count(item) for item in shared or ()}
    return {name: gpus.get(name) for name in (dig(item, "classRef", "name") or name_of(item) for item in bindings)}


def _storage_classes(kube: Kube, namespace: str) -> frozenset[str] | None:
    quotas = kube.readable_items(f"/api/v1/namespaces/{namespace}/resourcequotas")
    version = next(iter(kube.versions(STORAGE_GROUP)), None)
    path = f"/apis/{STORAGE_GROUP}/{version}/namespaces/{namespace}/storagepolicyquotas"
    return storage_classes_in(quotas, kube.readable_items(path) if version else [])


def _zones(kube: Kube, namespace: str) -> frozenset[str] | None:
    """Before vSphere 9, zones belong to the whole Supervisor."""
    zones = kube.readable_items(f"/apis/{ZONE_API}/namespaces/{namespace}/zones")
    return frozenset(map(name_of, zones or kube.readable_items(f"/apis/{ZONE_API}/availabilityzones") or ())) or None


def _releases(kube: Kube) -> list[Release] | None:
    for group, plural in RELEASE_KINDS:
        for version in kube.versions(group):
            releases = kube.readable_items(f"/apis/{group}/{version}/{plural}")
            if releases:
                return releases_of(releases, kube.readable_items(f"/apis/{TKC_GROUP}/v1alpha3/osimages") or ())
    return None
