"""Reads a vSphere Namespace's VMs from the inventory, and its volumes from Cloud Native Storage."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ..._core.errors import AuthenticationFailed, GpuopsError, NotFound
from ..._vcenter.inventory import unescape
from ..._vcenter.io.pbm import read_users
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vm_folders import everything_below
from ..._vcenter.io.vsan import vsan_stub
from ..namespace import Catalogue, Namespace
from ..namespace_contents import Contents, Volume

T = TypeVar("T")

VOLUMES_IN_A_PAGE = 500
CLAIM = "PERSISTENT_VOLUME_CLAIM"
SUPERVISOR_FLAVOR = "WORKLOAD"


def read_contents(soap: Soap, current: Namespace | None, wanted: Namespace | None, catalogue: Catalogue) -> Contents:
    """Only the kinds that the change to `wanted` could affect."""
    if current is None or current.state == "removing":
        return Contents()
    gaps: list[str] = []

    def or_none(read: Callable[[], T]) -> T | None:
        try:
            return read()
        except AuthenticationFailed:
            raise
        except GpuopsError as error:
            gaps.append(error.message)
            return None

    unbound = [key for key in current.policies if wanted and key not in wanted.policies]
    hits_volumes = wanted is None or bool(unbound)
    hits_vms = (
        wanted is None or bool(unbound) or any(map(catalogue.vm_classes.get, current.vm_classes - wanted.vm_classes))
    )
    vms = or_none(partial(read_namespace_vms, soap, current.name)) if hits_vms else {}
    volumes = or_none(partial(_read_volumes, soap, current.name)) if hits_volumes else []
    vms_by_policy = or_none(lambda: {key: _read_vms_with(soap, key, catalogue) for key in unbound}) if vms else {}
    return Contents(vms, volumes, current.has_pods, tuple(gaps), vms_by_policy)


def _read_vms_with(soap: Soap, policy: str, catalogue: Catalogue) -> set[str]:
    """The key of a disk is its VM's MOID, a colon and a number."""
    users = read_users(soap, policy, catalogue.policies.get(policy, policy))
    return {key.partition(":")[0] for key in users}


def read_namespace_vms(soap: Soap, namespace: str) -> dict[str, str]:
    doing = f"list the VMs of the namespace '{namespace}'"

    def below(folder: Any, kind: Any, path: str) -> list[tuple[Any, dict[str, Any]]]:
        return soap.traverse(everything_below(folder), {kind: [path]}, doing)

    everywhere = below(soap.content.rootFolder, vim.Folder, "namespace")
    folders = [
        soap.reference(vim.Folder, moid(item)) for item, values in everywhere if values.get("namespace") == namespace
    ]
    if not folders:
        raise NotFound(f"Cannot {doing}: this user cannot see the namespace's VM folder in vCenter.")
    found = (pair for folder in folders for pair in below(folder, vim.VirtualMachine, "name"))
    return {moid(item): unescape(values.get("name", moid(item))) for item, values in found}


def _read_volumes(soap: Soap, namespace: str) -> list[Volume]:
    """The query has no filter by namespace."""

    def query(offset: int) -> Any:
        cursor = vim.cns.Cursor(offset=offset, limit=VOLUMES_IN_A_PAGE)
        return vim.cns.VolumeManager("cns-volume-manager", vsan_stub(soap)).Query(vim.cns.QueryFilter(cursor=cursor))

    volumes: list[Any] = []
    while True:
        page = soap.read(partial(query, len(volumes)), f"list the volumes of the namespace '{namespace}'")
        volumes += page.volumes
        if not page.volumes or len(volumes) == page.cursor.totalRecords:
            break
    return [Volume(claim, item.storagePolicyId) for item in volumes for claim in _claims(item.metadata, namespace)]


def _claims(metadata: Any, namespace: str) -> list[str]:
    """Any other Kubernetes cluster may have a namespace of the same name."""
    if metadata is None:
        return []
    clusters = [metadata.containerCluster, *metadata.containerClusterArray]
    others = {item.clusterId for item in clusters if item.clusterFlavor not in (None, SUPERVISOR_FLAVOR)}
    return [
        str(entity.entityName)
        for entity in metadata.entityMetadata
        if isinstance(entity, vim.cns.KubernetesEntityMetadata)
        and (entity.entityType, entity.namespace) == (CLAIM, namespace)
        and entity.clusterId not in others
    ]
