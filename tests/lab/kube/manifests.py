"""A Cluster written the way VMware's samples write one, for tests that need a cluster but do not test its creation."""

from __future__ import annotations

from .cluster_classes import POOL_CLASS
from .objects import Json, manifest
from .releases import OS_ANNOTATION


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
