"""What a namespace's reservations of VM classes mean for its new nodes.

vCenter counts no reserved slot as free, although the namespace's nodes of that class start on it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._core.text import counted, listing
from .._supervisor.zones import RESERVED_ONLY, Zone, Zones, staying
from .slots import Row, Verdict, has_devices, nodes_added


@dataclass(frozen=True)
class Quota:
    """`in_use` counts the namespace's VMs by zone and class. `planned` has the zones as the same run will set them.

    `unread` says why nothing is known.
    """

    namespace: str
    zones: Zones = field(default_factory=dict)
    in_use: Mapping[tuple[str, str], int] = field(default_factory=dict)
    planned: Zones = field(default_factory=dict)
    unread: str | None = None

    @property
    def doubt(self) -> str | None:
        """Why more of the reserved slots may be the namespace's than `drawn` counts."""
        return self.unread or ("This run increases the namespace's reservations." if self._grows() else None)

    def closed_zones(self) -> set[str]:
        """Those whose free slots are of no use to the namespace. A reservation that grows takes free slots."""
        closed = {name for name, zone in self._future().items() if zone.reserved_only or zone.leaving}
        return set() if self._grows() else closed

    def drawn(self, changes: Sequence[Row]) -> list[Row]:
        """Changes to add, which cancel the nodes that start on a reservation and those that give one back."""
        extra = []
        for name, added in nodes_added(changes).items():
            zones = _in_reach(self.zones, name, changes)
            idle = sum(self._idle(zone, name) for zone in zones if not zone.problem)
            held = sum(min(_reserved(zone, name), self.in_use.get((zone.name, name), 0)) for zone in zones)
            if nodes := min(added, idle) if added > 0 else -min(-added, held):
                extra.append(_cancelling(name, nodes))
        return extra

    def refusal(self, changes: Sequence[Row], classes: Row) -> Verdict | None:
        sentences = []
        for name, added in sorted((+nodes_added(changes)).items()):
            zones = _in_reach(self._future(), name, changes)
            idle = sum(self._idle(zone, name) for zone in zones)
            if zones and all(zone.reserved_only for zone in zones) and has_devices(name, classes) and added > idle:
                sentences.append(
                    f"The namespace '{self.namespace}' may use only reserved devices in zone "
                    f"{listing(zone.name for zone in zones)} ({RESERVED_ONLY}). It needs "
                    f"{counted(added, 'more node')} of class {name}, with {counted(idle, 'reservation')} unused. "
                    "Raise the count in the zone's vm_reservations."
                )
        return Verdict(False, " ".join([*sentences, "Moving VMs would not help."])) if sentences else None

    def _grows(self) -> bool:
        return any(
            count > _reserved(self.zones.get(name, Zone(name)), vm_class)
            for name, zone in self.planned.items()
            for vm_class, count in (zone.vm_reservations or {}).items()
        )

    def _future(self) -> Zones:
        return {**self.zones, **{name: zone for name, zone in self.planned.items() if zone.has_settings}}

    def _idle(self, zone: Zone, vm_class: str) -> int:
        return max(0, _reserved(zone, vm_class) - self.in_use.get((zone.name, vm_class), 0))


def _reserved(zone: Zone, vm_class: str) -> int:
    return (zone.vm_reservations or {}).get(vm_class, 0)


def _in_reach(zones: Zones, vm_class: str, changes: Sequence[Row]) -> list[Zone]:
    """The nodes of a pool without a zone may start in any."""
    named = {change["zone"] for change in changes if vm_class in (change["vm_class"], change["vm_class_before"])}
    return [zone for name, zone in staying(zones).items() if name in named or not named.issubset(zones)]


def _cancelling(vm_class: str, nodes: int) -> Row:
    sizes = {"nodes_before": max(0, nodes), "nodes": max(0, -nodes), "replaced": False, "needs_spare_node": False}
    return {"pool": "", "vm_class": vm_class, "vm_class_before": vm_class, "zone": None, **sizes}
