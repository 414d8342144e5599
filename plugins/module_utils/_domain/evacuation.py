"""Whether hosts can be emptied, and what stands in the way."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .errors import PreconditionFailed
from .host import HostState
from .room import FITS, NO_ROOM
from .text import listing
from .vgpu_migration import Migration, Request, option_changes
from .vm import Vm

SHUT_DOWN = "set pinned_vms to shutdown"


@dataclass(frozen=True)
class Blocker:
    vm: Vm
    reason: str
    detail: str
    remedy: str

    @property
    def may_be_stopped(self) -> bool:
        """`pinned_vms: shutdown` is leave for GPU and passthrough VMs, not for every VM of a host without DRS."""
        return has_devices(self.vm) and not self.vm.supervisor_managed

    def row(self) -> dict[str, Any]:
        remedy = f"{self.remedy}, or {SHUT_DOWN}" if self.may_be_stopped else self.remedy
        return {
            "vm": self.vm.identity(),
            "reason": self.reason,
            "detail": self.detail,
            "remedy": f"{remedy}.",
            "pinned": self.may_be_stopped,
        }


@dataclass(frozen=True)
class Evacuation:
    host: HostState
    blockers: tuple[Blocker, ...]
    notes: tuple[str, ...]

    def row(self) -> dict[str, Any]:
        known = self.host.reachable
        return {
            **self.host.ref.identity(),
            "state": self.host.state,
            "can_evacuate": not self.blockers if known else None,
            "blockers": [blocker.row() for blocker in self.blockers] if known else None,
            "notes": list(self.notes),
        }


def has_devices(vm: Vm) -> bool:
    return bool(vm.vgpus or vm.pci_addresses)


def must_move(vm: Vm) -> bool:
    """vSphere stops its own agent VMs for maintenance, and the Supervisor its VMs with devices."""
    return vm.running and not vm.agent and not (vm.supervisor_managed and has_devices(vm))


def assuming(migration: Migration, enabled: bool | None = None, drs_automation: bool | None = None) -> Migration:
    options = {**migration.drs_options, **option_changes(migration, Request(enabled, drs_automation, None))}
    return replace(
        migration, hot_migration=migration.hot_migration if enabled is None else enabled, drs_options=options
    )


def cannot_move(vm: Vm, migration: Migration | None, has_destination: bool) -> Blocker | None:
    """All reasons but the lack of a free GPU. `migration` is None for a standalone host."""
    if vm.pci_addresses:
        return Blocker(vm, "passthrough", "a VM with a passthrough device cannot vMotion", "Power it off")
    if migration is None or not has_destination:
        return Blocker(vm, "no_other_host", "no other host of a cluster is available", "Power it off or move it")
    if vm.vgpus and not migration.hot_migration:
        remedy = "Run vgpu_migration with enabled and drs_automation"
        return Blocker(vm, "vgpu_migration_off", "vMotion of vGPU VMs is off (vgpu.hotmigrate.enabled)", remedy)
    level = migration.automation_of(vm.moid)
    if level != "fully_automated":
        detail = f"DRS is {str(level).replace('_', ' ')} for it"
        return Blocker(vm, "drs_not_automated", detail, "Make DRS fully automated for it, or move it yourself")
    if vm.vgpus and not migration.drs_opt_in:
        detail = "DRS moves vGPU VMs only with its advanced option {}={}".format(*migration.opt_in_option)
        return Blocker(vm, "no_drs_opt_in", detail, "Run vgpu_migration with drs_automation")
    return None


def evacuation_of(
    host: HostState, vms: Sequence[Vm], stuck: Mapping[str, Blocker], room: Mapping[str, str]
) -> Evacuation:
    """`stuck` and `room` are by VM MOID: why a VM cannot move, and for the vGPU VMs that can, whether they fit."""
    blockers, notes = [], []
    for vm in (vm for vm in vms if vm.running):
        verdict, profiles = room.get(vm.moid, FITS), listing(vm.vgpus)
        if vm.moid in stuck:
            blockers.append(stuck[vm.moid])
        elif verdict == NO_ROOM:
            blockers.append(Blocker(vm, "no_room", f"no other host has room for {profiles}", "Free a GPU elsewhere"))
        elif verdict != FITS:
            notes.append(f"{host.name}: it cannot be told whether another host has room for {vm.name} ({profiles}).")
        elif vm.supervisor_managed and has_devices(vm):
            notes.append(f"{host.name}: {vm.name} belongs to the Supervisor, which stops it for maintenance by itself.")
    return Evacuation(host, tuple(blockers), tuple(notes))


def require_tools(vms: Iterable[Vm]) -> None:
    if deaf := [vm.name for vm in vms if not vm.tools_running]:
        raise PreconditionFailed(
            f"VMware Tools is not running in {listing(deaf)}, so pinned_vms: shutdown cannot stop it gracefully. "
            "Start VMware Tools there, or power it off yourself. No host was taken down."
        )


def vms_to_stop(evacuations: Sequence[Evacuation], pinned_vms: str) -> dict[str, list[Vm]]:
    """By host MOID. Raises if any host would still not be empty."""
    remaining = [
        f"{item.host.name}: {blocker.vm.name}: {blocker.detail}. {blocker.row()['remedy']}"
        for item in evacuations
        for blocker in item.blockers
        if not (pinned_vms == "shutdown" and blocker.may_be_stopped)
    ]
    if remaining:
        shown = " ".join(remaining[:10]) + (f" And {len(remaining) - 10} more." if remaining[10:] else "")
        rows = [item.row() for item in evacuations if item.blockers]
        raise PreconditionFailed(
            f"Running VMs would keep a host from entering maintenance mode. {shown}", {"blocked": rows}
        )
    return {item.host.moid: [blocker.vm for blocker in item.blockers] for item in evacuations}
