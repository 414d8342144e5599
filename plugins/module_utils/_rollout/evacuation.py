"""Whether hosts can be evacuated, and which VMs block that."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._capacity.fit import FITS, NO_ROOM
from .._core.errors import PreconditionFailed
from .._core.text import listing
from .._hosts.vgpu_migration import Migration, Request, option_changes
from .._vcenter.host import HostState
from .._vcenter.inventory import HostRef
from .._vcenter.vm import Vm
from .resync import REMEDY, Storage
from .stun_time import Stun

SHUT_DOWN = "set esxi_gpu_pinned_vms: shutdown (in a module, pinned_vms)"
IN_VGPU_MIGRATION = "in esxi_gpu_vgpu_migration or the module vgpu_migration"
POWER_OFF_KEY = "maintenance.vm.evacuation.poweroff"
POWERED_OFF = "powered_off_for_maintenance"
NOT_CONNECTED = "not_connected"
PASSTHROUGH = "passthrough"
THROUGH_SUPERVISOR = (
    f"If it is a node of a cluster in tkg_gpu_cluster_clusters, {SHUT_DOWN} to have it drained and stopped. "
    "Otherwise scale its node pool down or stop it through VM Service, because only the Supervisor can power it off."
)
MOST_SHOWN = 10


@dataclass(frozen=True)
class Blocker:
    """`vm` is None for vSAN. With `is_node` the VM is the Supervisor's, which can be asked to stop it."""

    vm: Vm | None
    reason: str
    detail: str
    remedy: str
    is_node: bool = False

    @property
    def may_be_stopped(self) -> bool:
        """`pinned_vms: shutdown` covers only GPU and passthrough VMs, not every VM of a host without DRS."""
        vm = self.vm
        if self.reason == NOT_CONNECTED:
            return False
        if self.reason == POWERED_OFF:
            return True
        return vm is not None and has_devices(vm) and (self.is_node or not vm.supervisor_managed)

    @property
    def advice(self) -> str:
        if self.may_be_stopped:
            return f"{self.remedy}, or {SHUT_DOWN}."
        if not (self.vm and self.vm.supervisor_managed and has_devices(self.vm)) or self.reason == NOT_CONNECTED:
            return f"{self.remedy}."
        # The usual remedy for passthrough is to power the VM off, which nobody can do to a VM of the Supervisor.
        return THROUGH_SUPERVISOR if self.reason == PASSTHROUGH else f"{self.remedy}. {THROUGH_SUPERVISOR}"

    def row(self) -> dict[str, Any]:
        return {
            "vm": self.vm.identity() if self.vm else None,
            "reason": self.reason,
            "detail": self.detail,
            "remedy": self.advice,
            "pinned": self.may_be_stopped,
        }


@dataclass(frozen=True)
class Evacuation:
    """`certain` is false if a possible blocker could not be checked. `moving` are all VMs that have to migrate."""

    host: HostState
    blockers: tuple[Blocker, ...]
    notes: tuple[str, ...]
    certain: bool = True
    moving: tuple[Vm, ...] = ()

    @property
    def relies_on_drs(self) -> bool:
        return len(self.moving) > sum(blocker.vm is not None for blocker in self.blockers)

    def with_storage(self, storage: Storage) -> Evacuation:
        blockers = (Blocker(None, "vsan", storage.refusal, REMEDY),) if storage.refusal else ()
        notes = (storage.note,) if storage.note else ()
        certain = self.certain and storage.known
        return replace(self, blockers=self.blockers + blockers, notes=self.notes + notes, certain=certain)

    def with_nodes(self, is_node: Callable[[Vm], bool]) -> Evacuation:
        blockers = tuple(
            replace(item, is_node=is_node(item.vm)) if item.vm and item.vm.supervisor_managed else item
            for item in self.blockers
        )
        return replace(self, blockers=blockers)

    def row(self) -> dict[str, Any]:
        known = self.host.reachable
        return {
            **self.host.ref.identity(),
            "state": self.host.state,
            "can_evacuate": not self.blockers if known and (self.certain or self.blockers) else None,
            "blockers": [blocker.row() for blocker in self.blockers] if known else None,
            "notes": list(self.notes),
        }


def has_devices(vm: Vm) -> bool:
    return bool(vm.vgpus or vm.pci_addresses or vm.unknown_devices)


def must_move(vm: Vm) -> bool:
    """vSphere stops its own agent VMs for maintenance."""
    return vm.running and not vm.agent


def assuming(
    migration: Migration,
    enabled: bool | None = None,
    drs_automation: bool | None = None,
    stun_time_limit: int | None = None,
) -> Migration:
    options = {**migration.drs_options, **option_changes(migration, Request(enabled, drs_automation, stun_time_limit))}
    return replace(
        migration, hot_migration=migration.hot_migration if enabled is None else enabled, drs_options=options
    )


def cannot_move(
    vm: Vm, migration: Migration | None, has_destination: bool, powered_off: Collection[str]
) -> Blocker | None:
    """All reasons but stun time and the lack of a free GPU.

    `migration` is None for a standalone host. `powered_off` are the MOIDs of the VMs that have POWER_OFF_KEY.
    """
    if not vm.connected:
        detail = f"it runs, but is {vm.connection_state}, so vCenter can neither move nor stop it"
        return Blocker(vm, NOT_CONNECTED, detail, "Restore its storage or its registration, or stop it on its host")
    if vm.moid in powered_off:
        detail = f"vSphere powers it off for maintenance, without draining it, because it has {POWER_OFF_KEY}"
        return Blocker(vm, POWERED_OFF, detail, "Scale its node pool down")
    if vm.pci_addresses:
        return Blocker(vm, PASSTHROUGH, "a VM with a passthrough device cannot vMotion", "Power it off")
    if vm.unknown_devices:
        detail = f"pyvmomi does not know {listing(vm.unknown_devices)}, which may tie it to its host"
        return Blocker(vm, "unknown_device", detail, "Upgrade pyvmomi or power it off")
    if migration is None or not has_destination:
        but = ", other than HA's failover hosts" if migration and migration.failover_hosts else ""
        detail = f"the cluster has no other available host{but}" if migration else "the host is not in a cluster"
        return Blocker(vm, "no_other_host", detail, "Power it off or move it")
    if vm.vgpus and not migration.hot_migration:
        remedy = f"Set enabled and drs_automation to true {IN_VGPU_MIGRATION}"
        return Blocker(vm, "vgpu_migration_off", "vMotion of vGPU VMs is off (vgpu.hotmigrate.enabled)", remedy)
    level = migration.automation_of(vm.moid)
    if level != "fully_automated":
        detail = f"DRS is {str(level).replace('_', ' ')} for this VM"
        return Blocker(vm, "drs_not_automated", detail, "Make DRS fully automated for the VM, or migrate it yourself")
    if vm.vgpus and not migration.drs_opt_in:
        detail = "DRS moves vGPU VMs only with its advanced option {}={}".format(*migration.opt_in_option)
        return Blocker(vm, "no_drs_opt_in", detail, f"Set drs_automation to true {IN_VGPU_MIGRATION}")
    return None


def stunned_too_long(vm: Vm, stun: Stun) -> Blocker:
    return Blocker(vm, "stun_time", stun.text, f"Set stun_time_limit: {stun.needs} {IN_VGPU_MIGRATION}")


def only_older_drivers(vm: Vm, version: str, older: Iterable[HostState]) -> Blocker:
    detail = (
        f"no other host with driver {version} or newer has a free slot for {listing(vm.vgpus)}, and a vGPU may not "
        f"survive a move to the older driver that {listing(host.name for host in older)} will have"
    )
    return Blocker(vm, "older_driver", detail, "Upgrade those hosts first, or power it off")


def admission_note(host: HostRef, migration: Migration | None) -> str | None:
    if migration is None or migration.ha_reserve is None:
        return None
    return (
        f"In cluster '{host.cluster_name}', HA's admission control keeps {migration.ha_reserve} in reserve. DRS moves "
        "no VM into that reserve, so in a full cluster you may have to lower the reserve before a host can be "
        "evacuated."
    )


def evacuation_of(
    host: HostState,
    moving: Sequence[Vm],
    migration: Migration | None,
    stuck: Mapping[str, Blocker],
    stuns: Mapping[str, Stun],
    fits: Mapping[str, str],
) -> Evacuation:
    """By VM MOID, `stuck` says why a VM cannot move, and `stuns` and `fits` have the vGPU VMs that can."""
    blockers, notes, certain = [], [], True
    for vm in moving:
        verdict, profiles = fits.get(vm.moid, FITS), listing(map(str, vm.gpu_units))
        if vm.moid in stuck:
            blockers.append(stuck[vm.moid])
        elif verdict == NO_ROOM:
            detail = f"no other host has free capacity for {profiles}"
            blockers.append(Blocker(vm, "no_room", detail, "Free a GPU on another host"))
        elif verdict != FITS:
            certain = False
            notes.append(
                f"{host.name}: it is not known whether another host has free capacity for {vm.name} ({profiles})."
            )
        elif vm.moid in stuns:
            notes.append(f"{host.name}: {stuns[vm.moid].text}.")
    if len(blockers) < len(moving) and (note := admission_note(host.ref, migration)):
        notes.append(note)
    return Evacuation(host, tuple(blockers), tuple(notes), certain, tuple(moving))


def require_tools(vms: Iterable[Vm]) -> None:
    if without_tools := listing(vm.name for vm in vms if not vm.tools_running and not vm.supervisor_managed):
        raise PreconditionFailed(
            f"VMware Tools is not running in {without_tools}, so pinned_vms: shutdown cannot shut the guest down. "
            "Start VMware Tools there, or power the VM off yourself. No host was taken down."
        )


def refuse_unplanned(vms: Iterable[Vm], planned: Collection[str]) -> None:
    if unplanned := listing(vm.name for vm in vms if vm.moid not in planned):
        raise PreconditionFailed(
            f"{unplanned} would have to be shut down, but the plan did not list that outage, so the host stays in "
            "service. Run this again to make a new plan."
        )


def vms_to_stop(evacuations: Sequence[Evacuation], pinned_vms: str) -> dict[str, list[Vm]]:
    """By host MOID, with those that vSphere stops. Raises if any host still could not be evacuated."""
    remaining = [
        (item.host, blocker)
        for item in evacuations
        for blocker in item.blockers
        if not (pinned_vms == "shutdown" and blocker.may_be_stopped)
    ]
    if remaining:
        rows = [item.row() for item in evacuations if item.blockers]
        raise PreconditionFailed(
            f"Not every host can enter maintenance mode. {_describe(remaining)}", {"blocked": rows}
        )
    return {item.host.moid: [blocker.vm for blocker in item.blockers if blocker.vm] for item in evacuations}


def _describe(blockers: Sequence[tuple[HostState, Blocker]]) -> str:
    """Blockers that have the same remedy are listed together, and the remedy is given once."""
    by_advice: dict[str, list[str]] = {}
    for host, blocker in blockers[:MOST_SHOWN]:
        subject = f"{host.name}: {blocker.vm.name}" if blocker.vm else host.name
        by_advice.setdefault(blocker.advice, []).append(f"{subject}: {blocker.detail}.")
    sentences = []
    for advice, problems in by_advice.items():
        sentences += [*problems, f"For each of these: {advice}" if problems[1:] else advice]
    if hidden := len(blockers[MOST_SHOWN:]):
        sentences.append(f"The result lists {hidden} more under blocked.")
    return " ".join(sentences)


def vm_row(host: HostRef, vm: Vm) -> dict[str, Any]:
    return {**vm.identity(), "host": host.name, "host_moid": host.moid, "supervisor_managed": vm.supervisor_managed}


def outage_row(host: HostRef, vm: Vm) -> dict[str, Any]:
    """A cluster's node has the name of its VM."""
    by_vsphere = f"let vSphere power off {vm.name}, a Kubernetes node or other VM of the Supervisor"
    change = by_vsphere if vm.supervisor_managed else f"shut down {vm.name}"
    return {**vm_row(host, vm), "change": f"{host.name}: {change}"}
