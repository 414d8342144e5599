"""A namespace's zones. Their reservations of VM classes are vSphere's quota for GPUs."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._core.errors import InvalidInput, NotFound, PreconditionFailed
from .._core.text import as_list, boolean, counted, known_keys, listing, near_names, one_name, whole_number

RESERVED_ONLY = "disallow_unreserved_direct_path_usage"


@dataclass(frozen=True)
class Zone:
    """None is what a task leaves out, or what was not read: vCenter gives only the name and `leaving`.

    `resources` are its limits and reservations of CPU and memory, by vCenter's names. They are only ever sent back.
    `problem` says why the Supervisor has not reserved what is asked.
    """

    name: str
    vm_reservations: Mapping[str, int] | None = None
    reserved_only: bool | None = None
    leaving: bool = False
    resources: Mapping[str, int] = field(default_factory=dict)
    problem: str | None = field(default=None, compare=False)

    @property
    def has_settings(self) -> bool:
        return self.vm_reservations is not None or self.reserved_only is not None


Zones = Mapping[str, Zone]


def parse_zones(value: object, exclusive: bool) -> Zones | None:
    zones = {} if value is None else _by_name([(zone.name, zone) for zone in map(_parse_zone, as_list(value))], "zones")
    if exclusive and value is not None and not zones:
        raise InvalidInput(
            "zones is empty, so exclusive: true would leave the namespace without a zone. List the zones to keep, or "
            "remove the option zones."
        )
    return zones or None


def _parse_zone(item: object) -> Zone:
    keys = ("name", "vm_reservations", "disallow_unreserved_direct_path_usage")
    fields = known_keys(item, keys, "An entry of zones") if isinstance(item, Mapping) else {"name": item}
    reservations, reserved_only = fields.get("vm_reservations"), fields.get(RESERVED_ONLY)
    return Zone(
        one_name(fields.get("name"), "zones: name"),
        None if reservations is None else _by_name(list(map(_parse_count, as_list(reservations))), "vm_reservations"),
        None if reserved_only is None else boolean(reserved_only, f"zones: {RESERVED_ONLY}"),
    )


def _parse_count(item: object) -> tuple[str, int]:
    fields = known_keys(item, ("vm_class", "count"), "An entry of vm_reservations")
    vm_class = one_name(fields.get("vm_class"), "vm_reservations: vm_class")
    return vm_class, whole_number(fields.get("count"), f"vm_reservations: count of {vm_class}")


def _by_name(pairs: Sequence[tuple[str, Any]], option: str) -> dict[str, Any]:
    names = [name for name, value in pairs]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InvalidInput(f"{option} has '{twice}' twice. Keep one.")
    return dict(pairs)


def needs_settings(asked: Zones, current: Zones) -> bool:
    """vCenter takes the zones whole, so adding one also needs the settings of the others."""
    return any(zone.has_settings or name not in current for name, zone in asked.items())


def require_settings(namespace: str, zones: Zones) -> None:
    if unread := listing(name for name, zone in zones.items() if not zone.has_settings and not zone.leaving):
        raise PreconditionFailed(
            f"The Supervisor does not show the zone {unread} of the namespace '{namespace}' yet, so a change could "
            "clear its reservations. Run again once the namespace is running."
        )


def require_offered(asked: Collection[str], offered: Collection[str]) -> None:
    for name in asked:
        if name not in offered:
            raise NotFound(f"The Supervisor has no zone '{name}'.{near_names(name, offered)}")


def wanted_zones(asked: Zones, current: Zones, exclusive: bool) -> Zones:
    wanted = {name: replace(zone, leaving=True) if exclusive else zone for name, zone in current.items()}
    for name, zone in asked.items():
        old = current.get(name, Zone(name, {}, False))
        if old.leaving:
            raise PreconditionFailed(
                f"The zone '{name}' is being removed from the namespace. Run again once the zone is gone."
            )
        wanted[name] = old if zone.reserved_only is None else replace(old, reserved_only=zone.reserved_only)
        if zone.vm_reservations is not None:
            counts = {**({} if exclusive else old.vm_reservations or {}), **zone.vm_reservations}
            wanted[name] = replace(wanted[name], vm_reservations={key: count for key, count in counts.items() if count})
    return wanted


def reserved_classes(zones: Zones | None) -> set[str]:
    return {name for zone in staying(zones).values() for name in zone.vm_reservations or ()}


def staying(zones: Zones | None) -> dict[str, Zone]:
    return {name: zone for name, zone in (zones or {}).items() if not zone.leaving}


def removed(before: Zones | None, after: Zones | None) -> list[str]:
    return [name for name in staying(before) if after and after[name].leaving]


def zone_rows(zones: Zones | None) -> list[dict[str, Any]] | None:
    def reservations(counts: Mapping[str, int] | None) -> list[dict[str, Any]] | None:
        return None if counts is None else [{"vm_class": name, "count": counts[name]} for name in sorted(counts)]

    return [
        {"name": name, "vm_reservations": reservations(zone.vm_reservations), RESERVED_ONLY: zone.reserved_only}
        for name, zone in sorted(staying(zones).items())
    ] or None


def describe_zones(before: Zones | None, after: Zones | None) -> list[str]:
    lines = []
    for name, zone in staying(after).items():
        old = (before or {}).get(name)
        lines += [] if old else [f"add zone {name}"]
        had, has = (old.vm_reservations if old else None) or {}, zone.vm_reservations or {}
        for vm_class in sorted(key for key in {*had, *has} if had.get(key) != has.get(key)):
            instead = f", instead of {had[vm_class]}" if vm_class in had else ""
            lines.append(
                f"reserve {counted(has[vm_class], 'VM')} of class {vm_class} in zone {name}{instead}"
                if vm_class in has
                else f"release the reservation of {counted(had[vm_class], 'VM')} of class {vm_class} in zone {name}"
            )
        if bool(zone.reserved_only) != bool(old and old.reserved_only):
            who = "only VMs with a reservation" if zone.reserved_only else "any VM"
            lines.append(f"let {who} use GPUs and other DirectPath devices in zone {name}")
    return lines + [
        f"remove zone {name}, where no VM or pod can then start or restart" for name in removed(before, after)
    ]


def zone_warnings(namespace: str, zones: Zones | None) -> list[str]:
    return [
        f"The reservations of the namespace '{namespace}' in zone {name} are not in effect: {zone.problem}"
        for name, zone in staying(zones).items()
        if zone.problem
    ]
