"""The configuration of the RDMA shared device plugin: which resources it offers, from which NICs."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from .._core.documents import Json, dig, merged
from .._core.errors import InvalidInput
from .._core.text import as_list, quoted_text

PLUGIN = "rdmaSharedDevicePlugin"
DEFAULT_RESOURCE = {"resourceName": "rdma_shared_device_a", "rdmaHcaMax": 63, "selectors": {"vendors": ["15b3"]}}
NIC_ID = re.compile(r"(?:0x)?15b3\s*:\s*(?:0x)?([0-9a-f]{4})")


def rdma_resources(spec: Mapping[str, Any]) -> list[str]:
    entries = plugin_config(spec).get("configList", ())
    return sorted(f"{item.get('resourcePrefix', 'rdma')}/{item.get('resourceName')}" for item in entries)


def plugin_config(spec: Mapping[str, Any]) -> Json:
    try:
        config = json.loads(dig(spec, PLUGIN, "config") or '{"configList": []}')
        if all(isinstance(item, dict) for item in config["configList"]):
            return dict(config)
    except (KeyError, TypeError, ValueError):
        pass
    raise InvalidInput(f"{PLUGIN}.config of the NicClusterPolicy must be JSON text with a configList.")


def declared_config(spec: Json, resource: str | None, device_ids: Sequence[str] | None) -> str:
    """Edits the entry of that name, or else the only or first one. Other entries stay."""
    config = plugin_config(spec)
    entries = list(config["configList"])
    names = [item.get("resourceName") for item in entries]
    if not entries or (resource and resource not in names and len(entries) > 1):
        entries.append(DEFAULT_RESOURCE)
        index = len(names)
    else:
        index = names.index(resource) if resource in names else 0
    if resource:
        entries[index] = {**entries[index], "resourceName": resource}
    if device_ids:
        entries[index] = merged(entries[index], {"selectors": {"deviceIDs": list(device_ids)}})
    if entries == config["configList"]:
        return str(spec[PLUGIN]["config"])
    return json.dumps({**config, "configList": entries})


def parse_resource_name(value: object) -> str | None:
    name = None if value is None else quoted_text(value, "rdma_resource").removeprefix("rdma/")
    if name is not None and not re.fullmatch(r"[a-zA-Z0-9](\w{0,61}[a-zA-Z0-9])?", name, re.ASCII):
        raise InvalidInput(
            f"rdma_resource: '{name}' may contain only letters, digits and underscores, and must not start or end "
            "with an underscore."
        )
    return name


def parse_device_ids(value: object) -> list[str] | None:
    if value is None:
        return None
    found = set()
    for text in (quoted_text(item, "rdma_devices") for item in as_list(value)):
        match = NIC_ID.fullmatch(text.lower())
        if not match:
            raise InvalidInput(f"rdma_devices: '{text}' is not the ID of an NVIDIA NIC, such as 15b3:101d.")
        found.add(match[1])
    if not found:
        raise InvalidInput("rdma_devices is an empty list, which selects nothing. Name a NIC, or omit the option.")
    return sorted(found)
