"""Cloud Native Storage, on /vsanHealth. Metadata and paging follow the syncer of vsphere-csi-driver."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pyVmomi import vim

from ..model import Namespace
from .objects import Call

OBJECTS = {"cns-volume-manager": vim.cns.VolumeManager}
GUEST_NAMESPACE = "default"


def _volume(namespace: Namespace, claim: str) -> Any:
    """A workload cluster's volume has two claims: its own, and one in the vSphere Namespace, with its first policy."""
    types = vim.cns
    owners = [("WORKLOAD", namespace.cluster.moid, namespace.name), ("GUEST_CLUSTER", "guest", GUEST_NAMESPACE)]
    clusters = [
        types.ContainerCluster(clusterType="KUBERNETES", clusterId=key, vSphereUser="wcp", clusterFlavor=flavor)
        for flavor, key, _place in owners
    ]
    claims = [
        types.KubernetesEntityMetadata(
            entityName=claim, entityType="PERSISTENT_VOLUME_CLAIM", namespace=place, clusterId=key
        )
        for _flavor, key, place in owners
    ]
    metadata = types.VolumeMetadata(containerCluster=clusters[0], containerClusterArray=clusters, entityMetadata=claims)
    name = f"pvc-{namespace.name}-{claim}"
    policy = next((spec["policy"] for spec in namespace.storage_specs), None)
    return types.Volume(volumeId=types.VolumeId(id=name), name=name, storagePolicyId=policy, metadata=metadata)


def _query(call: Call, wanted: Any, _selection: Any) -> Any:
    switches = call.state.switches
    volumes = [_volume(space, claim) for space in call.state.namespaces.values() for claim in space.volumes]
    offset, limit = (wanted.cursor.offset, wanted.cursor.limit) if wanted.cursor else (0, switches.page_size)
    page = volumes[offset : offset + min(limit, switches.max_page_size)]
    cursor = vim.cns.Cursor(offset=offset + len(page), limit=limit, totalRecords=len(volumes))
    return vim.cns.QueryResult(volumes=page, cursor=cursor)


READS: dict[str, Callable[..., Any]] = {"CnsQueryVolume": _query}
