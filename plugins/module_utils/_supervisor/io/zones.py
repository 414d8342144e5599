"""Reads and writes the zones of a namespace, as far as vCenter shows them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._core.errors import PermissionDenied, Unsupported
from ..._vcenter.io.rest import Rest, segment
from ..._vcenter.io.soap import Soap
from ..namespace import Namespace
from ..supervisor import Supervisor
from ..zones import RESERVED_ONLY, Zone, Zones, staying
from .supervisor import NAMESPACES, SUPERVISORS

ZONES_SINCE = (9,)


def require_zones_supported(soap: Soap) -> None:
    if soap.version < ZONES_SINCE:
        raise Unsupported(
            "The zones and VM class reservations of a namespace need vCenter 9.0 or later, but this vCenter is "
            f"version {soap.about()['version']}. Remove the option zones. On this version, the option limits can cap "
            "CPU and memory, but GPUs cannot be capped."
        )


def with_zones(rest: Rest, namespace: Namespace) -> Namespace:
    """Only their names: vCenter never returns their settings."""
    document = rest.find(f"{NAMESPACES}/v2/{segment(namespace.name)}", f"read the namespace '{namespace.name}'") or {}
    zones = [Zone(item["zone"], leaving=item["marked_for_removal"]) for item in document.get("zones") or ()]
    return replace(namespace, zones={zone.name: zone for zone in zones})


def read_offered_zones(rest: Rest, supervisor: Supervisor) -> list[str]:
    if supervisor.id is None:
        raise PermissionDenied(
            f"Cannot add a zone: vCenter does not show the zones of the Supervisor of '{supervisor.name}' to this "
            "user. Grant the user the privilege Namespaces.Manage."
        )
    found = rest.get(f"{SUPERVISORS}/{segment(supervisor.id)}/zones/bindings", "list the Supervisor's zones")
    return [item["zone"] for item in found["zones"] if not item["marked_for_removal"]]


def zone_specs(zones: Zones | None) -> list[dict[str, Any]]:
    """What a spec leaves out is unset, so each goes out with all its settings."""
    return [
        {
            "name": name,
            "vm_reservations": [
                {"reserved_vm_class": vm_class, "count": count}
                for vm_class, count in (zone.vm_reservations or {}).items()
            ],
            RESERVED_ONLY: bool(zone.reserved_only),
            **zone.resources,
        }
        for name, zone in staying(zones).items()
    ]
