"""Reads the settings of a namespace's zones from the Supervisor, since vCenter takes them but never returns them."""

from __future__ import annotations

from dataclasses import replace

from ..._core.documents import Json, dig, name_of
from ..._core.errors import PermissionDenied
from ..._core.limits import MIB
from ..._kube.io.client import Kube
from ..._kube.quantity import quantity
from ..._supervisor.namespace import Namespace
from ..._supervisor.zones import Zone
from .catalog import ZONE_API

REALIZED = "ZoneConditionVMReservationsRealized"
# By vCenter's name: the field of early Supervisors, and the quantity of later ones with the unit to count it in.
RESOURCES = {
    "cpu_limit_MHz": ("cpuLimitMHz", "cpu", "limit", 10**6),
    "cpu_reservation_MHz": ("cpuReservationMHz", "cpu", "reservation", 10**6),
    "memory_limit_MiB": ("memoryLimitMiB", "memory", "limit", MIB),
    "memory_reservation_MiB": ("memoryReservationMiB", "memory", "reservation", MIB),
}


def read_zones(kube: Kube, namespace: str) -> dict[str, Zone]:
    found = kube.readable_items(f"/apis/{ZONE_API}/namespaces/{namespace}/zones")
    if found is None:
        raise PermissionDenied(
            f"{kube.access.user_name} may not read the zones of the namespace '{namespace}' on the Supervisor, and "
            "only the Supervisor shows their reservations. Grant the account the role view in the namespace, with "
            "the option access of supervisor_namespace."
        )
    return {name_of(item): _zone(item) for item in found}


def with_zone_settings(kube: Kube, namespace: Namespace) -> Namespace:
    """For the zones that vCenter lists. One that the Supervisor does not show yet stays without settings."""
    if not namespace.zones:
        return namespace
    found = read_zones(kube, namespace.name)
    zones = {name: replace(found.get(name, zone), leaving=zone.leaving) for name, zone in namespace.zones.items()}
    return replace(namespace, zones=zones)


def _zone(item: Json) -> Zone:
    spec, status = item.get("spec") or {}, item.get("status") or {}
    resources = {
        name: int(spec.get(early) or round(quantity(dig(spec, resource, kind) or 0) / unit))
        for name, (early, resource, kind, unit) in RESOURCES.items()
    }
    return Zone(
        name_of(item),
        _counts(spec),
        bool(spec.get("disallowUnreservedDirectPathUsage")),
        bool(status.get("markedForRemoval")),
        {name: value for name, value in resources.items() if value},
        _problem(spec, status),
    )


def _counts(part: Json) -> dict[str, int]:
    listed = part.get("virtualMachineReservations") or ()
    return {entry["reservedVmClass"]: int(entry["count"]) for entry in listed if entry["count"]}


def _problem(spec: Json, status: Json) -> str | None:
    for condition in status.get("conditions") or ():
        if condition.get("type") == REALIZED and condition.get("status") == "False":
            return str(condition.get("message") or condition.get("reason") or "the Supervisor gives no reason.")
    # Early Supervisors do not say what they have reserved.
    behind = "virtualMachineReservations" in status and _counts(status) != _counts(spec)
    return "the Supervisor has not reserved them yet." if behind else None
