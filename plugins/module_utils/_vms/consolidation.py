"""The vMotions that gather one vGPU profile's VMs on the fewest hosts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._capacity.estimate import vgpu_room
from .._capacity.load import HostLoad, profile_key
from .._capacity.rows import Figures
from .._core.errors import PreconditionFailed
from .._core.plan import Unmet
from .._core.text import counted, natural_key
from .._hosts.vgpu_migration import HOT_MIGRATION, Migration
from .._vcenter.host import skipped
from .._vcenter.inventory import HostRef
from .._vcenter.vm import Vm
from .packing import Bin, hosts_to_empty


@dataclass(frozen=True)
class Move:
    vm: Vm
    source: HostRef
    destination: HostRef

    def __str__(self) -> str:
        return f"{self.vm.name}: move from {self.source.name} to {self.destination.name}"

    def row(self) -> dict[str, Any]:
        return {**self.vm.identity(), "source": self.source.identity(), "destination": self.destination.identity()}


@dataclass(frozen=True)
class Seat:
    """A host with its running VMs of the profile, and the slots that it certainly has free.

    `stays` says why the host cannot be emptied, and `problem` why it may have more room than `free`.
    """

    load: HostLoad
    vms: tuple[Vm, ...]
    free: int
    stays: str | None = None
    problem: str | None = None

    @property
    def ref(self) -> HostRef:
        return self.load.host.ref


def held_by_drs(migration: Migration) -> dict[str, str]:
    """Why the cluster's settings keep a VM where it is, by MOID. vCenter lets a move by hand go against a rule."""
    return {
        **{vm: f"is in the DRS rule '{rule}'" for vm, rule in migration.vm_rules.items()},
        **{vm: "has DRS switched off" for vm, level in migration.vm_automation.items() if level == "disabled"},
    }


def occupancy(load: HostLoad, profile: str, held: Mapping[str, str]) -> Seat:
    """A host that takes no VM."""
    key = profile_key(profile)
    vms = tuple(vm for vm in load.vms if key in map(profile_key, vm.vgpus))
    reasons = (f"{vm.name} {reason}" for vm in vms if (reason := why_fixed(vm, held)))
    return Seat(load, vms, 0, next(reasons, None) if load.available else _why_unavailable(load))


def seat(load: HostLoad, profile: str, figures: Figures, held: Mapping[str, str]) -> Seat:
    """vCenter's count can trail a move and can include a host in maintenance, so what runs there caps it."""
    closed = occupancy(load, profile, held)
    if not load.available:
        return closed
    free = min(figures.remaining_at_least or 0, vgpu_room(load, profile).high)
    return replace(closed, free=free, problem=figures.problem)


def sparing_failover_hosts(seats: Sequence[Seat], migration: Migration) -> list[Seat]:
    """HA keeps its dedicated failover hosts empty, so VMs may leave them but never move there."""
    reserved = migration.failover_hosts
    return [replace(item, free=0, problem=None) if item.ref.moid in reserved else item for item in seats]


def plan_moves(seats: Sequence[Seat], max_moves: int | None = None) -> list[Move]:
    """Host by host, the quickest to empty first, so that a run that is cut short has freed the most."""
    bins = [Bin(item.ref.moid, len(item.vms), item.free, item.stays is not None) for item in seats]
    emptied = {item.key for item in hosts_to_empty(bins, max_moves)}
    sources = sorted((item for item in seats if item.ref.moid in emptied), key=lambda item: len(item.vms))
    kept = sorted((item for item in seats if item.ref.moid not in emptied), key=lambda item: -len(item.vms))
    slots = (item.ref for item in kept for index in range(item.free))
    return [Move(vm, source.ref, next(slots)) for source in sources for vm in source.vms]


def require_still_useful(left: Sequence[Move], seats: Sequence[Seat]) -> None:
    """`left` are the moves that empty one host. If they no longer can, the next one would free nothing."""
    by_ref = {item.ref: item for item in seats}
    source = by_ref[left[0].source]
    reasons = [
        f"{ref.name} now has {counted(by_ref[ref].free, 'free slot')} and the plan needs {needed}"
        for ref, needed in Counter(move.destination for move in left).items()
        if by_ref[ref].free < needed
    ]
    if source.stays or {vm.moid for vm in source.vms} != {move.vm.moid for move in left}:
        reasons.append(source.stays or f"the VMs on {source.ref.name} have changed since the plan was made")
    if reasons:
        raise outdated_plan(left[0], ", and ".join(reasons))


def outdated_plan(next_move: Move, reason: str) -> PreconditionFailed:
    return PreconditionFailed(
        f"The task stopped before moving {next_move.vm.name} off {next_move.source.name}, because {reason}. "
        "Run the task again to make a new plan."
    )


def result(moves: Sequence[Move], seats: Sequence[Seat]) -> dict[str, Any]:
    sources = {move.source for move in moves}
    moved = {(move.source, move.vm.moid) for move in moves}
    return {
        "moves": [move.row() for move in moves],
        "hosts_freed": [
            {
                **item.ref.identity(),
                "other_vgpu_vms": sum(bool(vm.vgpus) and vm not in item.vms for vm in item.load.vms),
            }
            for item in seats
            if item.ref in sources and moved.issuperset((item.ref, vm.moid) for vm in item.vms)
        ],
        "hosts_skipped": [skipped(item.load.host, item.stays) for item in seats if item.stays],
        **dict.fromkeys(("fits", "remaining_before", "remaining_after", "short_by", "would_help")),
    }


def ends(moves: Sequence[Move]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The moved VMs by host, before their first move and after their last."""
    first, last = {move.vm.moid: move for move in reversed(moves)}, {move.vm.moid: move for move in moves}
    before = _placement((move.vm, move.source) for move in first.values())
    return before, _placement((move.vm, move.destination) for move in last.values())


def _placement(vms_and_hosts: Iterable[tuple[Vm, HostRef]]) -> dict[str, list[str]]:
    by_host: dict[str, list[str]] = {}
    for vm, host in vms_and_hosts:
        by_host.setdefault(host.name, []).append(vm.name)
    return {host: sorted(names, key=natural_key) for host, names in by_host.items()}


def unmet(moves: Sequence[Move], migration: Migration) -> list[Unmet]:
    if not moves or migration.hot_migration:
        return []
    message = f"Running vGPU VMs cannot move while {HOT_MIGRATION} is off. Switch it on with vgpu_migration."
    return [Unmet("setting", HOT_MIGRATION, message, "precondition")]


def warnings(moves: Sequence[Move], seats: Sequence[Seat], migration: Migration) -> list[str]:
    lines = [
        f"{item.ref.name} may have capacity for more than {counted(item.free, 'VM')}: {item.problem}."
        for item in seats
        if item.problem
    ]
    if migration.drs_opt_in and any(migration.automation_of(move.vm.moid) == "fully_automated" for move in moves):
        lines.append("DRS may move vGPU VMs in this cluster by itself, and may spread them out again.")
    return lines


def why_fixed(vm: Vm, held: Mapping[str, str]) -> str | None:
    if vm.supervisor_managed:
        return "belongs to the Supervisor"
    if vm.device_groups:
        return "has a device group"
    if vm.pci_addresses:
        return "has a passthrough device"
    if vm.unknown_devices:
        return f"has a device of an unknown type, {vm.unknown_devices[0]}"
    if not vm.connected:
        return f"is {vm.connection_state}"
    if len(vm.vgpus) > 1:
        return "has several vGPUs"
    return held.get(vm.moid)


def _why_unavailable(load: HostLoad) -> str:
    return "in maintenance" if load.host.reachable else load.host.state
