"""A namespace's zones, and the devices that their reservations of VM classes keep free."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .capacity import NoRoom, assign
from .model import Cluster, Hold, Host, Namespace, VmClass

ZONES_SINCE = (9, 0, 0)


def supervisor_zones(cluster: Cluster) -> dict[str, list[Cluster]]:
    return (cluster.supervisor.zones if cluster.supervisor else None) or {cluster.moid: [cluster]}


def zones_of(space: Namespace) -> list[dict[str, Any]]:
    """A namespace that was given none has those of its Supervisor. One that is marked goes once it has no VM."""
    listed = space.zones or [{"name": name} for name in supervisor_zones(space.cluster)]
    return [it for it in listed if it["name"] not in space.leaving_zones or _vm_classes(space, it["name"])]


def hosts_in(space: Namespace, zone: str) -> list[Host]:
    return [host for cluster in supervisor_zones(space.cluster).get(zone, ()) for host in cluster.hosts]


def _vm_classes(space: Namespace, zone: str) -> list[str | None]:
    return [vm.vm_class for host in hosts_in(space, zone) for vm in host.vms if vm.namespace == space.name]


def release(space: Namespace) -> None:
    for cluster in space.cluster.supervisor_clusters:
        for host in cluster.hosts:
            host.holds = [hold for hold in host.holds if hold.namespace != space.name]


def reserve(space: Namespace, classes: Mapping[str, VmClass]) -> None:
    """Holds the devices of each reserved VM that does not exist, as far as there is room."""
    release(space)
    space.unreserved = {}
    for zone in zones_of(space):
        for entry in zone.get("vm_reservations", ()):
            name = entry["reserved_vm_class"]
            missing = entry["count"] - _vm_classes(space, zone["name"]).count(name) if name in classes else 0
            for host in hosts_in(space, zone["name"]):
                try:
                    while missing > 0 and host.available:
                        host.holds.append(Hold(space.name, name, assign(host, classes[name].pci_devices)))
                        missing -= 1
                except NoRoom:
                    continue
            if missing > 0:
                space.unreserved[zone["name"]] = f"There is no room for {missing} of the VMs of class {name}."


def start_hosts(space: Namespace, vm_class: VmClass) -> list[Host]:
    """Where a new VM may start. If it has a reservation, that is given up to it."""
    zones = [zone for zone in zones_of(space) if zone["name"] not in space.leaving_zones]
    for host in (host for zone in zones for host in hosts_in(space, zone["name"]) if host.available):
        if own := [hold for hold in host.holds if (hold.namespace, hold.vm_class) == (space.name, vm_class.id)]:
            host.holds.remove(own[0])
            return [host]
    allowed = [it for it in zones if not (vm_class.pci_devices and it.get("disallow_unreserved_direct_path_usage"))]
    if not allowed:
        raise NoRoom(f"Namespace {space.name} has no reservation left for VM class {vm_class.id}")
    return [host for zone in allowed for host in hosts_in(space, zone["name"])]
