"""Which kinds of workload cluster a Supervisor serves, and which of them a task deals with."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.documents import Json
from ..._core.errors import PermissionDenied, Unsupported
from ..._kube.io.client import Kube
from ..catalog import TKC_GROUP, TKC_VERSIONS
from ..cluster import WantedCluster
from ..topology import API_GROUP, API_VERSIONS


@dataclass(frozen=True)
class Served:
    """The best version of each kind, or None. vSphere 7 may have MachineDeployments in a version older than ours."""

    cluster: str | None
    tkc: str | None
    machines: str | None

    def machine_objects(self, namespace: str, plural: str) -> str:
        return f"/apis/{API_GROUP}/{self.machines}/namespaces/{namespace}/{plural}"


@dataclass(frozen=True)
class Api:
    served: Served
    version: str

    @property
    def is_tkc(self) -> bool:
        return self.version in TKC_VERSIONS

    def collection(self, namespace: str) -> str:
        group, plural = (TKC_GROUP, "tanzukubernetesclusters") if self.is_tkc else (API_GROUP, "clusters")
        return f"/apis/{group}/{self.version}/namespaces/{namespace}/{plural}"

    def path(self, wanted: WantedCluster) -> str:
        return f"{self.collection(wanted.namespace)}/{wanted.name}"


def discover(kube: Kube) -> Served:
    cluster_versions, tanzu_versions = kube.versions(API_GROUP), kube.versions(TKC_GROUP)
    cluster = next((version for version in API_VERSIONS if version in cluster_versions), None)
    # The group also holds the releases, so it outlives the kind.
    candidates = (version for version in TKC_VERSIONS if version in tanzu_versions)
    tkc = next((item for item in candidates if "tanzukubernetesclusters" in kinds(kube, TKC_GROUP, item)), None)
    if cluster is None and tkc is None:
        raise Unsupported(
            f"{kube.access.server} serves no Cluster ({', '.join(API_VERSIONS)}) and no TanzuKubernetesCluster "
            f"({', '.join(TKC_VERSIONS)}). Connect to a Supervisor of vSphere 7 U3 or later, not to a workload cluster."
        )
    return Served(cluster, tkc, cluster or next(iter(cluster_versions), None))


def api_of(kube: Kube, served: Served, wanted: WantedCluster, namespace_exists: bool) -> Api:
    """That of the cluster if it exists, and else the one to create it with."""
    tkc, cluster = (Api(served, version) if version else None for version in (served.tkc, served.cluster))
    if namespace_exists:
        if tkc and find_if_readable(kube, tkc.path(wanted)):
            return tkc
        if cluster and (tkc or wanted.api == "tkc") and find_if_readable(kube, cluster.path(wanted)):
            return cluster
    if cluster and tkc and "clusterclasses" not in kinds(kube, API_GROUP, cluster.version):
        cluster = None
    chosen = {"cluster": cluster, "tkc": tkc}.get(wanted.api if wanted.present else "auto", cluster or tkc)
    if chosen is None:
        lacking = "TanzuKubernetesCluster" if wanted.api == "tkc" else "Cluster that is based on a ClusterClass"
        raise Unsupported(f"The Supervisor {kube.access.server} serves no {lacking}. Remove the option api.")
    return chosen


def kinds(kube: Kube, group: str, version: str) -> dict[str, bool]:
    """By plural, whether the kind is namespaced."""
    resources = (kube.find(f"/apis/{group}/{version}") or {}).get("resources", ())
    return {item["name"]: item["namespaced"] for item in resources}


def find_if_readable(kube: Kube, path: str) -> Json | None:
    try:
        return kube.find(path)
    except PermissionDenied:
        return None
