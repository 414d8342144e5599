"""A snapshot's storage policies, libraries, VM classes and vSphere Namespaces as the lab's own."""

from __future__ import annotations

from ..vcenter import fleet_content, fleet_storage, zones
from ..vcenter.fleet import add_vm_class
from ..vcenter.model import Namespace
from ..vcenter.state import State
from ..vcenter.workloads import add_namespace
from .document import Json
from .hosts import as_in_a_fleet


def add_all(state: State, snapshot: Json) -> None:
    """A namespace may be bound to a policy or library that the account could not list."""
    spaces = snapshot["namespaces"]
    rules = {entry["name"]: {} for space in spaces for entry in space["storage_policies"]}
    rules |= {entry["name"]: entry for entry in snapshot["storage_policies"]}
    for name, entry in rules.items():
        known = {key: entry[key] for key in ("failures_to_tolerate", "raid", "stripes") if entry.get(key) is not None}
        fleet_storage.add_policy(state, {"name": name, **known})
    for name in dict.fromkeys([*snapshot["libraries"], *(name for space in spaces for name in space["libraries"])]):
        fleet_content.add_library(state, {"name": name})
    for entry in snapshot["vm_classes"]:
        _add_class(state, entry)
    for entry in spaces:
        add_namespace(state, _namespace(state, entry))


def reserve(state: State, snapshot: Json) -> None:
    """The hosts' idle reservations include those of the namespaces, which must not count twice."""
    reported = {entry["id"]: dict(entry["reservations"]) for entry in snapshot["hosts"]}
    for space in state.namespaces.values():
        zones.reserve(space, state.vm_classes)
    for host in state.hosts:
        for unit in (device.vgpu or device.allowed[0] for hold in host.holds for device in hold.devices):
            owners = (reported[it.moid] for it in (host, *host.cluster.hosts) if reported[it.moid].get(unit))
            if owner := next(owners, None):
                owner[unit] -= 1
    for host in state.hosts:
        host.reservations = {unit: count for unit, count in reported[host.moid].items() if count}


def _zone(entry: Json) -> Json:
    counts = (entry["vm_reservations"] or {}).items()
    return {
        "name": entry["name"],
        "vm_reservations": [{"reserved_vm_class": name, "count": count} for name, count in counts],
        "disallow_unreserved_direct_path_usage": bool(entry["reserved_only"]),
    }


def _add_class(state: State, entry: Json) -> None:
    keys = ("name", "description", "cpu_count", "memory_mb", "vgpus", "directpath_devices")
    reservations = {key: entry[key] or None for key in ("cpu_reservation", "memory_reservation")}
    groups = list(map(as_in_a_fleet, entry["device_groups"]))
    add_vm_class(state, {**{key: entry[key] for key in keys}, **reservations, "device_groups": groups})


def _namespace(state: State, entry: Json) -> Namespace:
    cluster, limits = state.entities[entry["cluster"]], entry["limits"]
    # The zone of a Supervisor on one cluster shows only in its namespaces.
    if not cluster.supervisor.zones and entry["zones"] and entry["zones"][0]["name"] != cluster.moid:
        cluster.supervisor.zones = {entry["zones"][0]["name"]: [cluster]}
    quota = {"cpu_limit": limits["cpu_mhz"], "memory_limit": limits["memory_mb"]}
    return Namespace(
        entry["name"],
        cluster,
        resource_spec={key: limit for key, limit in quota.items() if limit} or None,
        zones=list(map(_zone, entry["zones"])),
        description=entry["description"],
        vm_classes=list(entry["vm_classes"]),
        content_libraries=[{"content_library": state.library(name).id} for name in entry["libraries"]],
        storage_specs=[
            {"policy": state.storage_policy(it["name"]).id, **({"limit": it["limit_mb"]} if it["limit_mb"] else {})}
            for it in entry["storage_policies"]
        ],
        access_list=[
            {
                "subject_type": it["type"].upper(),
                "subject": it["subject"],
                "domain": it["domain"],
                "role": it["role"].upper(),
            }
            for it in entry["access"]
        ],
    )
