"""A namespace's Zone objects, with the fields of VM Operator's external/tanzu-topology."""

from __future__ import annotations

from ..vcenter.model import Namespace
from ..vcenter.state import State
from ..vcenter.zones import ZONES_SINCE, zones_of
from .objects import Json, manifest

API = "topology.tanzu.vmware.com/v1alpha1"


def zone_objects(space: Namespace, state: State) -> list[Json]:
    return [_zone(space, zone) for zone in zones_of(space)] if state.release >= ZONES_SINCE else []


def _zone(space: Namespace, zone: Json) -> Json:
    name, problem = zone["name"], space.unreserved.get(zone["name"])
    counts = [
        {"reservedVmClass": it["reserved_vm_class"], "count": it["count"]} for it in zone.get("vm_reservations", ())
    ]
    settings = {
        "virtualMachineReservations": counts,
        "disallowUnreservedDirectPathUsage": zone.get("disallow_unreserved_direct_path_usage"),
        "cpu": _quantities(zone, "cpu_{}_MHz", "M"),
        "memory": _quantities(zone, "memory_{}_MiB", "Mi"),
    }
    settings = {key: value for key, value in settings.items() if value}
    realized = {"type": "ZoneConditionVMReservationsRealized", "status": str(not problem), "message": problem or ""}
    status = {
        "conditions": [realized],
        "markedForRemoval": name in space.leaving_zones,
        **({} if problem else settings),
    }
    spec = {"availabilityZoneReference": {"apiVersion": API, "name": name}, **settings}
    return manifest(API, "Zone", name, space.name, spec=spec, status=status)


def _quantities(zone: Json, field: str, unit: str) -> Json:
    return {
        kind: f"{zone[field.format(kind)]}{unit}" for kind in ("limit", "reservation") if field.format(kind) in zone
    }
