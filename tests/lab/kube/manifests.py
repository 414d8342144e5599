"""A cluster written the way VMware's samples write one, for tests that need a cluster but do not test its creation."""

from __future__ import annotations

from . import tkc
from .cluster_classes import POOL_CLASS
from .generations import Generation
from .objects import Json, manifest
from .releases import OS_ANNOTATION, numbers, resolve_release, selected_systems


def cluster_manifest(
    api_version: str,
    cluster_class: str,
    namespace: str,
    name: str,
    pools: dict[str, tuple[str, int]],
    version: str = "v1.34",
    vm_class: str = "best-effort-small",
    storage_class: str = "vsan-r1",
) -> Json:
    def ubuntu() -> Json:
        return {"annotations": {OS_ANNOTATION: "os-name=ubuntu,os-version=22.04"}}

    deployments = [
        {
            "name": pool,
            "class": POOL_CLASS,
            "replicas": replicas,
            "metadata": ubuntu(),
            "variables": {"overrides": [{"name": "vmClass", "value": pool_class}]},
        }
        for pool, (pool_class, replicas) in pools.items()
    ]
    topology = {
        **({"classRef": {"name": cluster_class}} if api_version.endswith("v1beta2") else {"class": cluster_class}),
        "version": version,
        "controlPlane": {"replicas": 1, "metadata": ubuntu()},
        "variables": [{"name": "vmClass", "value": vm_class}, {"name": "storageClass", "value": storage_class}],
        **({"workers": {"machineDeployments": deployments}} if deployments else {}),
    }
    network = {"pods": {"cidrBlocks": ["192.168.0.0/16"]}, "services": {"cidrBlocks": ["10.96.0.0/12"]}}
    return manifest(api_version, "Cluster", name, namespace, spec={"clusterNetwork": network, "topology": topology})


def tkc_manifest(
    generation: Generation,
    namespace: str,
    name: str,
    pools: dict[str, tuple[str, int]],
    version: str = "v1",
    vm_class: str = "best-effort-small",
    storage_class: str = "vsan-r1",
) -> Json:
    """The release is the newest with Ubuntu that `version` matches; failing that, `version` is sent as it is."""
    with_ubuntu = [it for it in generation.releases if selected_systems("os-name=ubuntu", it.systems)]
    release = resolve_release(version, [it for it in with_ubuntu if numbers(it.version)[:2] <= tkc.LAST_MINOR])
    topology = {
        "controlPlane": {
            "replicas": 1,
            "vmClass": vm_class,
            "storageClass": storage_class,
            "tkr": {"reference": {"name": release.name if release else version}},
        },
        "nodePools": [
            {"name": pool, "vmClass": pool_class, "storageClass": storage_class, "replicas": replicas}
            for pool, (pool_class, replicas) in pools.items()
        ],
    }
    resource = manifest(generation.tanzu_api, tkc.KIND, name, namespace, spec={"topology": topology})
    if not generation.is_vsphere_7:
        resource["metadata"]["annotations"] = {OS_ANNOTATION: "os-name=ubuntu"}
    return resource
