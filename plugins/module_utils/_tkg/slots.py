"""Whether the hosts have the vGPU slots and DirectPath devices for the nodes that clusters are about to start."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple

from .._capacity.competition import competing, could_hold
from .._core.errors import InvalidInput
from .._core.text import counted, folded, listing, one_name, whole_number
from .._gpu.devices import parse_device_request
from .._vcenter.device import DirectPathDevice
from .._vms.room_demand import Demand, demand_of

Row = Mapping[str, Any]
NVIDIA = "10de:"


class Slot(NamedTuple):
    """A vGPU profile, a DirectPath device with its label, or a device group."""

    name: str
    is_vgpu: bool
    label: str | None = None
    is_group: bool = False

    @property
    def is_gpu(self) -> bool:
        return self.is_vgpu or self.is_group or self.name.startswith(NVIDIA)

    def __str__(self) -> str:
        kind = "vGPU" if self.is_vgpu else "device group" if self.is_group else "DirectPath device"
        return f"{kind} {self.name}" + (f" ({self.label})" if self.label else "")


class Verdict(NamedTuple):
    """`fits` is None where that is not known. `reason` says why it is not True."""

    fits: bool | None
    reason: str | None = None


def starts_nodes(change: Row) -> bool:
    return bool(change["replaced"] or change["nodes"] > change["nodes_before"])


def has_gpu(vm_class: Row) -> bool:
    return any(slot.is_gpu for slot in _slots_of(vm_class))


def has_devices(vm_class: str, classes: Row) -> bool:
    return bool(_slots(vm_class, classes))


def checked_changes(changes: Sequence[Row]) -> list[Row]:
    """A pool that names only one VM class keeps it."""
    for index, change in enumerate(changes):
        where = f"new_nodes.node_changes[{index}]"
        whole_number(change["nodes_before"], f"{where}.nodes_before")
        if whole_number(change["nodes"], f"{where}.nodes") and not change["vm_class"]:
            raise InvalidInput(f"{where} has nodes, and so needs vm_class.")
    return [{**change, "vm_class_before": change["vm_class_before"] or change["vm_class"]} for change in changes]


def planned_classes(rows: Iterable[Row]) -> dict[str, Row]:
    classes: dict[str, Row] = {}
    for row in rows:
        name, request = one_name(row.get("name"), "A name in new_nodes.planned_vm_classes"), parse_device_request(row)
        devices = [{"device": device.value, "label": label} for device, label in request.directpath or ()]
        classes[name] = {"vgpus": request.vgpus, "directpath_devices": devices, "device_groups": request.groups}
    return classes


def selectors(changes: Sequence[Row], classes: Row) -> dict[str, Any]:
    """The options of dpp_capacity that give the figures for `verdict`. Empty if the nodes need no slot."""
    needed = _needs(changes, classes)
    devices = [{"device": slot.name, "label": slot.label} for slot in needed if not slot.is_vgpu and not slot.is_group]
    options = {
        "vgpu_profiles": list(_vgpus(needed)) or None,
        "directpath_devices": devices or None,
        "device_groups": [slot.name for slot in needed if slot.is_group] or None,
    }
    return {**options, "per_host": True, "gpus": True} if needed else {}


def clusters_in_reach(zones: Mapping[str, Sequence[str]], changes: Sequence[Row]) -> list[str]:
    """The nodes of a pool without a zone may start in any."""
    named = {change["zone"] for change in changes if starts_nodes(change)}
    return [moid for zone in zones if zone in named or not named.issubset(zones) for moid in zones[zone]]


def verdict(changes: Sequence[Row], classes: Row, figures: Row) -> Verdict:
    """`figures` is the result of dpp_capacity."""
    rows, needed = figures["capacity"], _needs(changes, classes)
    hidden = {change["vm_class"] for change in changes if starts_nodes(change)} - set(classes)
    short, doubts = [], [f"vCenter did not show the VM class {name}" for name in sorted(hidden)]
    for slot, count in needed.items():
        free, reason = _remaining(slot, [row for row in rows if row["scope"] == "cluster"])
        if free is None:
            doubts.append(f"for {slot}, {reason}")
        elif free < count:
            because = f" ({reason.replace('_', ' ')})" if reason else ""
            short.append(f"The nodes need {_more(slot, count)}, with {free} free{because}.")
    short = short or _split_devices(changes, classes, rows)
    on_gpus = [slot for slot in needed if _shares_gpus(slot)]
    if len(on_gpus) > 1 and any(slot.is_group for slot in on_gpus):
        doubts.append(f"{listing(map(str, on_gpus))} may need the same GPUs, and vCenter counts each only by itself")
    for group in () if short or doubts else competing(_vgpus(needed)):
        together = " and ".join(_more(Slot(name, True), count) for name, count in group.items())
        hosts = {
            row["host_moid"] for row in rows if folded(row["vgpu_profile"] or "") in group and row["remaining"] != 0
        }
        holds = could_hold([gpu for gpu in figures["gpus"] if gpu["host_moid"] in hosts], group)
        if holds is None:
            doubts.append(f"{together} need the same GPUs, whose free memory is not known")
        elif not holds:
            short.append(f"The nodes need {together}. These profiles use the same GPUs, and do not all fit on them.")
    return shortage(short, changes, classes) if short else unknown(doubts) if doubts else Verdict(True)


def shortage(sentences: Sequence[str], changes: Sequence[Row], classes: Row) -> Verdict:
    if _frees_other_gpus(changes, classes):
        return unknown(
            [f"{' '.join(sentences)} This run also removes nodes of another VM class, which may free enough capacity"]
        )
    return Verdict(False, " ".join([*sentences, *_advice(changes)]))


def unknown(doubts: Iterable[str]) -> Verdict:
    return Verdict(
        None, f"Cannot determine whether the new nodes fit: {'; '.join(item.rstrip('.') for item in doubts)}."
    )


def _more(slot: Slot, count: int) -> str:
    return f"{counted(count, 'more slot')} of {slot}"


def _vgpus(slots: Counter[Slot]) -> dict[str, int]:
    return {slot.name: count for slot, count in slots.items() if slot.is_vgpu}


def _slots(vm_class: str | None, classes: Row) -> Counter[Slot]:
    return _slots_of(classes.get(vm_class or "", {}))


def _slots_of(row: Row) -> Counter[Slot]:
    vgpus = [Slot(folded(name), True) for name in row.get("vgpus") or ()]
    devices = [Slot(item["device"], False, item["label"] or None) for item in row.get("directpath_devices") or ()]
    groups = [Slot(name, False, is_group=True) for name in row.get("device_groups") or ()]
    return Counter([*vgpus, *devices, *groups])


def _balance(changes: Iterable[Row], classes: Row) -> Counter[Slot]:
    """Slots taken, less slots given up. A pool that replaces nodes briefly holds those of one node twice."""
    balance: Counter[Slot] = Counter()
    for change in changes:
        old, new = _slots(change["vm_class_before"], classes), _slots(change["vm_class"], classes)
        for slot in old | new:
            spare = min(old[slot], new[slot]) if change["needs_spare_node"] else 0
            balance[slot] += change["nodes"] * new[slot] - change["nodes_before"] * old[slot] + spare
    return balance


def nodes_added(changes: Iterable[Row]) -> Counter[str]:
    """By VM class, at the most that run at once. It is negative for a class that loses nodes."""
    added: Counter[str] = Counter()
    for change in changes:
        spare = change["needs_spare_node"] and change["vm_class"] == change["vm_class_before"]
        added[change["vm_class"] or ""] += change["nodes"] + spare
        added[change["vm_class_before"] or ""] -= change["nodes_before"]
    return added


def capacity_needed(changes: Sequence[Row], classes: Row) -> list[tuple[str, Demand, int]]:
    """The VM classes that need free capacity, each with its number of nodes. Classes with equal devices are merged."""
    alike: dict[frozenset[tuple[Slot, int]], list[Row]] = {}
    for change in changes:
        alike.setdefault(frozenset(_slots(change["vm_class"], classes).items()), []).append(change)
    wanted, needed = [], _needs(changes, classes)
    for own in alike.values():
        name = own[0]["vm_class"]
        slots = _slots(name, classes)
        count = max((ceil(n / slots[slot]) for slot, n in (_needs(own, classes) & needed).items()), default=0)
        if count:
            vgpus = [slot.name for slot in slots.elements() if slot.is_vgpu]
            devices = [DirectPathDevice(slot.name, slot.label) for slot in slots.elements() if not _shares_gpus(slot)]
            groups = [slot.name for slot in slots.elements() if slot.is_group]
            wanted.append((name, demand_of(f"VM class {name}", vgpus, devices, groups), count))
    return wanted


def _needs(changes: Iterable[Row], classes: Row) -> Counter[Slot]:
    return +_balance(changes, classes)


def _frees_other_gpus(changes: Sequence[Row], classes: Row) -> bool:
    """Profiles share GPUs, so the capacity that one gives up may serve another."""
    balance = _balance(changes, classes)
    return any(map(_shares_gpus, -balance)) and all(map(_shares_gpus, +balance))


def _shares_gpus(slot: Slot) -> bool:
    return slot.is_vgpu or slot.is_group


def _remaining(slot: Slot, rows: Sequence[Row]) -> tuple[int | None, str]:
    """The free slots in the rows of some clusters or of one host, and why that is 0 or not known."""
    own = [row for row in rows if _is_about(slot, row)]
    unknown = [row["problem"] or "" for row in own if row["remaining"] is None]
    if unknown or not own:
        return None, next(iter(unknown), "there is no figure")
    free = sum(row["remaining"] for row in own)
    reasons = dict.fromkeys(row["zero_reason"] or row["problem"] for row in own if len(own) == 1 or not free)
    return free, listing(filter(None, reasons))


def _is_about(slot: Slot, row: Row) -> bool:
    if slot.is_group:
        return folded(row["device_group"] or "") == folded(slot.name)
    device = row["directpath_device"] or {}
    return slot in (
        Slot(folded(row["vgpu_profile"] or ""), True),
        Slot(device.get("device", ""), False, device.get("label")),
    )


def _split_devices(changes: Sequence[Row], classes: Row, rows: Sequence[Row]) -> list[str]:
    """A node needs all its devices on one host, which the cluster's totals do not show."""
    growth = nodes_added(changes)
    if -growth or any(change["replaced"] for change in changes):
        return []
    hosts = {row["host_moid"] for row in rows if row["scope"] == "host"}
    messages = []
    for name, added in sorted((+growth).items()):
        slots = _slots(name, classes)
        fits = [_nodes_that_fit(slots, [row for row in rows if row["host_moid"] == host]) for host in hosts]
        fitting = sum(fit or 0 for fit in fits)
        if sum(slots.values()) > 1 and fits and None not in fits and fitting < added:
            messages.append(
                f"A node of class {name} needs all its devices on one host, so only {fitting} of the {added} new "
                "nodes would fit."
            )
    return messages


def _nodes_that_fit(slots: Counter[Slot], rows: Sequence[Row]) -> int | None:
    free = {slot: _remaining(slot, rows)[0] for slot in slots}
    return None if None in free.values() else min(((free[slot] or 0) // slots[slot] for slot in slots), default=0)


def _advice(changes: Sequence[Row]) -> list[str]:
    rolling = listing(change["pool"] for change in changes if change["needs_spare_node"])
    spare = f"Replacing nodes needs a spare slot, unless you set max_surge: 0 on the pool ({rolling})."
    return [spare] * bool(rolling) + [
        "Free a slot, or ask for fewer nodes. dpp_capacity shows which VMs use the slots."
    ]
