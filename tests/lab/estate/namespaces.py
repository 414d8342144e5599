"""A snapshot's storage policies, libraries, VM classes and vSphere Namespaces as the lab's own."""

from __future__ import annotations

from ..vcenter import fleet_content, fleet_storage
from ..vcenter.fleet import add_vm_class
from ..vcenter.model import Namespace
from ..vcenter.state import State
from ..vcenter.workloads import add_namespace
from .document import Json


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


def _add_class(state: State, entry: Json) -> None:
    keys = ("name", "description", "cpu_count", "memory_mb", "vgpus", "directpath_devices")
    reservations = {key: entry[key] or None for key in ("cpu_reservation", "memory_reservation")}
    add_vm_class(state, {**{key: entry[key] for key in keys}, **reservations})


def _namespace(state: State, entry: Json) -> Namespace:
    return Namespace(
        entry["name"],
        state.entities[entry["cluster"]],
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
