"""Which Kubernetes node a VM is."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from uuid import UUID

from .._core.documents import Json, dig, name_of

PROVIDER = "vsphere://"


def names_by_uuid(nodes: Iterable[Json]) -> dict[str, str]:
    """By the BIOS UUID of each node's VM. Names and labels can be alike in two clusters, or lag behind."""
    return {uuid: name_of(node) for node in nodes for uuid in _uuids(node)}


def is_named_like_node(vm_name: str, cluster: str) -> bool:
    """Cluster API names a machine after its cluster and pool, and appends five random characters."""
    return bool(re.fullmatch(rf"{re.escape(cluster)}-.+-[a-z0-9]{{5}}", vm_name))


def return_line(host: str) -> str:
    return f"{host}: return its Kubernetes nodes to service"


def _uuids(node: Json) -> list[str]:
    provider_id = str(dig(node, "spec", "providerID") or "")
    if provider_id.startswith(PROVIDER):
        return [provider_id.removeprefix(PROVIDER).lower()]
    # Without vSphere's cloud provider. A guest may read the first three fields in the other byte order.
    with suppress(ValueError):
        system = UUID(str(dig(node, "status", "nodeInfo", "systemUUID")))
        return [str(system), str(UUID(bytes=system.bytes_le))]
    return []
