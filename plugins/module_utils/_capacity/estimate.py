"""Capacity worked out from GPUs, modes and running VMs, for where vCenter has no DirectPath Profiles."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._core.text import listing
from .._gpu.models import VgpuType
from .._vcenter.device import DirectPathDevice
from .card import UNKNOWN_MODEL, Card, Room, no_room, room_on, unknown_room
from .load import HostLoad, profile_key
from .rows import ESTIMATE, Figures, Subject

# Where GPUs or hosts have no room for different reasons, the first of these speaks for all.
ZERO_REASONS = (
    "locked_to_another_size",
    "full",
    "maintenance",
    "other_mode",
    "not_offered",
    "not_shared_direct",
    "no_driver",
    "passthrough",
    "not_in_passthrough",
    "unreachable",
    "no_device",
)
PROBLEMS_SHOWN = 3


def estimate_host(load: HostLoad, subject: Subject, unused_reservation: int | None = 0) -> Figures:
    """Reservations cannot be seen. `unused_reservation` is 0 where vSphere has none, and otherwise None."""
    if not load.host.reachable:
        return Figures(problem=load.host.why_away, source=ESTIMATE)
    if subject.vgpu_profile:
        room = vgpu_room(load, subject.vgpu_profile)
        consumed = load.consumed.get(profile_key(subject.vgpu_profile), 0)
    elif subject.device:
        room, consumed = _device_room(load, subject.device)
    else:
        return Figures(problem="only vGPU profiles and Dynamic DirectPath devices can be estimated", source=ESTIMATE)
    counts = consumed, room.exact, room.most, unused_reservation, room.low
    return Figures(*counts, room.zero_reason, room.problem, ESTIMATE, partial=bool(load.host.unread_vms))


def estimate_cluster(hosts: Sequence[tuple[HostLoad, Figures]], unused_reservation: int | None = 0) -> Figures:
    """The sum over the hosts that can be reached and read."""
    reachable = [figures for load, figures in hosts if load.host.reachable]
    if hosts and not reachable:
        return Figures(problem="vCenter can reach none of the cluster's hosts", source=ESTIMATE)
    remaining = sum_if_known(figures.remaining for figures in reachable)
    reasons = [figures.zero_reason if load.host.reachable else "unreachable" for load, figures in hosts]
    problems: dict[str, list[str]] = {}
    for load, figures in hosts:
        if figures.problem and load.host.reachable:
            problems.setdefault(figures.problem, []).append(load.host.name)
    return Figures(
        consumed=sum_if_known(figures.consumed for figures in reachable),
        remaining=remaining,
        max=sum_if_known(figures.max for figures in reachable),
        unused_reservation=unused_reservation,
        remaining_at_least=sum_if_known(figures.remaining_at_least for figures in reachable),
        zero_reason=_first_reason(reasons) if remaining == 0 else None,
        problem="; ".join(
            [f"{listing(names, PROBLEMS_SHOWN)}: {problem}" for problem, names in problems.items()][:PROBLEMS_SHOWN]
        )
        or None,
        source=ESTIMATE,
        partial=len(reachable) < len(hosts) or any(figures.partial for figures in reachable),
    )


def vgpu_room(load: HostLoad, profile: str, cards: Sequence[Card] | None = None) -> Room:
    """`cards` stands in for the host's GPUs, to ask what would be."""
    vgpu = load.type_of(profile)
    cards = [gpu.card for gpu in load.gpus] if cards is None else cards
    own = [card for card in cards if is_of_family(card, vgpu)]
    if profile_key(profile) not in load.offered:
        candidates = own or [card for card in cards if card.model is None and card.unusable]
        room = no_room(_first_reason(_why_not_offered(card, vgpu) for card in candidates))
    elif own and vgpu:
        room = _sum([room_on(card, vgpu) for card in own])
    elif any(not card.unusable for card in cards):
        room = unknown_room(UNKNOWN_MODEL)
    else:
        room = no_room(_first_reason(card.unusable for card in cards))
    return _unless_in_maintenance(load, room)


def is_of_family(card: Card, vgpu: VgpuType | None) -> bool:
    return card.model is not None and vgpu is not None and card.model.family == vgpu.family


def _why_not_offered(card: Card, vgpu: VgpuType | None) -> str:
    other_mode = vgpu is not None and room_on(card, vgpu).zero_reason == "other_mode"
    return card.unusable or ("other_mode" if other_mode else "not_offered")


def _device_room(load: HostLoad, wanted: DirectPathDevice) -> tuple[Room, int]:
    present = [item for item in load.host.devices if item.id == wanted.device and wanted.label in (None, item.label)]
    active = {item.address for item in present if item.active.enabled}
    if not active:
        return no_room("not_in_passthrough" if present else "no_device"), 0
    used = load.taken_addresses
    free = len(active.difference(used))
    # An SR-IOV adapter names its physical function, and not the virtual one that it took.
    vendor = wanted.device.split(":")[0]
    functions = {
        item.address for item in load.host.devices if item.active.virtual_functions and item.id.startswith(vendor)
    }
    hidden = free if load.host.unread_vms else sum(address is None or address in functions for address in used)
    low = max(0, free - hidden)
    problem = "vCenter does not reveal which device a running VM uses" if low < free else None
    room = Room(low, free, len(active), None if free else "full", problem)
    return _unless_in_maintenance(load, room), len(active) - free


def _unless_in_maintenance(load: HostLoad, room: Room) -> Room:
    return no_room("maintenance") if load.host.in_maintenance and room.most != 0 else room


def _sum(rooms: Sequence[Room]) -> Room:
    if len(rooms) == 1:
        return rooms[0]
    lows, highs, mosts, reasons, problems = zip(*rooms)
    reason = None if any(highs) else _first_reason(reasons)
    return Room(sum(lows), sum(highs), sum_if_known(mosts), reason, next(filter(None, problems), None))


def sum_if_known(figures: Iterable[int | None]) -> int | None:
    total = 0
    for figure in figures:
        if figure is None:
            return None
        total += figure
    return total


def _first_reason(reasons: Iterable[str | None]) -> str:
    return min(filter(None, reasons), key=ZERO_REASONS.index, default="no_device")
