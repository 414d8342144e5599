"""Finds a pool's members, and moves it one step at a time, asking vCenter again after each."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ..._capacity.estimate import estimate_host
from ..._capacity.figures import estimate_targets
from ..._capacity.io.capacity import read_capacity, read_loads, read_profiles_if_any
from ..._capacity.load import HostLoad
from ..._capacity.rows import Target
from ..._core.errors import GpuopsError, InvalidInput, NotFound, PreconditionFailed, TaskFailed, TimedOut, Unsupported
from ..._core.io.waiting import wait_until
from ..._core.text import listing
from ..._vcenter.host import UNREADABLE
from ..._vcenter.inventory import HostRef, Scope
from ..._vcenter.io.host import survey_host_states, survey_hosts
from ..._vcenter.io.journal import Journal, read_vm_entries
from ..._vcenter.io.power import NoRoom, power_on, shut_down_all, suspend
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.io.vm import read_vms, survey_vms
from ..._vcenter.journal import Entry
from ..._vcenter.vm import Vm
from .. import headroom, pool_report
from .. import pool as vm_pool
from ..pool import Request
from ..pool_moves import POWER_OFF, SHUT_DOWN, START, Act, Failure, History, Move, Pool, Situation, next_move
from ..selection import VmRef, in_folder
from .placement import read_placed_by_drs, with_their_clusters
from .selection import list_vm_folders, survey_vm_refs

CATCH_UP_SECONDS = 30


@dataclass(frozen=True)
class Membership:
    """Slots are counted on `counted`. `hosts` adds the others of their clusters, where DRS may start a VM."""

    members: list[Vm]
    skipped: list[dict[str, Any]]
    running_aside: int
    # The hosts in scope whose VMs are not known.
    unread_hosts: list[str]
    warnings: list[str]
    counted: list[HostRef]
    hosts: list[HostRef]


def read_membership(vcenter: VCenter, scope: Scope, request: Request) -> Membership:
    """Names are looked up in whole clusters, so that a VM which DRS has moved out of scope is no error."""
    soap, inventory = vcenter.soap, vcenter.inventory
    in_scope = inventory.hosts(scope)
    hosts = {host.ref: host for host in survey_host_states(soap, with_their_clusters(inventory, in_scope))}
    listed, unreadable = survey_vm_refs(soap, list(hosts.values()))
    if request.vms:
        named, warnings = vm_pool.named_vms(request.vms, listed, str(scope))
    else:
        named, warnings = in_folder(request.folder or "", list_vm_folders(soap), listed, str(scope)), []
    inside = set(in_scope)
    named = [ref for ref in named if ref.host in inside]
    readable, faults = survey_vms(soap, (ref.moid for ref in named if not ref.why_untouchable))
    blanks = [Vm(ref.name, ref.moid, connection_state=UNREADABLE) for ref in named if ref.moid in faults]
    vms = {vm.moid: vm for vm in (*readable, *blanks)}
    without_gpu = _without_gpu(soap, [ref for ref in named if not vm_pool.is_named(ref, request)], vms)
    vms = {key: vm for key, vm in vms.items() if key not in without_gpu}
    entries, reasons = _read_entries(vcenter.journal, list(vms.values())), {}
    for ref in named:
        vm = vms.get(ref.moid)
        hindrance = vm and vm_pool.why_out_of_reach(vm, hosts[ref.host], entries.get(ref.moid))
        if reason := ref.why_untouchable or (vm_pool.NO_GPU if ref.moid in without_gpu else hindrance):
            reasons[ref.moid] = {"name": ref.name, "moid": ref.moid, "reason": reason}
            if hindrance or vm_pool.is_named(ref, request):
                counts = " It counts as running." if vm and vm_pool.may_run(vm) else ""
                warnings.append(f"{ref.name} is left as it is, because {reason}.{counts}")
    warnings += [
        f"{unreadable[key].message} If it belongs to the pool, it is left as it is and not counted."
        for host in in_scope
        for key in hosts[host].vms
        if key in unreadable
    ]
    unread_hosts = [host.name for host in in_scope if hosts[host].state == UNREADABLE]
    if unread_hosts:
        held = ", and no other VM starts, which might exceed max_running" if _caps_starts(request) else ""
        warnings.append(f"vCenter does not list the VMs of {listing(unread_hosts)}. They are left as they are{held}.")
    members = [vm for key, vm in vms.items() if key not in reasons]
    if not members:
        warnings.append(f"The pool has no VM in {scope} that can be started or stopped.")
    if not scope.hosts and not scope.cluster:
        in_scope = with_their_clusters(inventory, [ref.host for ref in named if ref.moid in vms])
    running_aside = sum(vm_pool.may_run(vm) for key, vm in vms.items() if key in reasons)
    everywhere = with_their_clusters(inventory, in_scope)
    return Membership(members, list(reasons.values()), running_aside, unread_hosts, warnings, in_scope, everywhere)


def _caps_starts(request: Request) -> bool:
    return request.allow_start and request.max_running is not None


def _without_gpu(soap: Soap, refs: Sequence[VmRef], vms: Mapping[str, Vm]) -> set[str]:
    pairs = [(vms[ref.moid], ref.host) for ref in refs if ref.moid in vms]
    to_read = list(dict.fromkeys(host for vm, host in pairs if not vm.vgpus and vm_pool.has_fixed_devices(vm)))
    hosts = {host.ref: host for host in survey_hosts(soap, to_read)} if to_read else {}
    return {vm.moid for vm, host in pairs if vm_pool.lacks_gpu(vm, hosts.get(host))}


def _read_entries(journal: Journal, vms: Sequence[Vm]) -> dict[str, Entry | str]:
    """An entry that cannot be read is given by its error, and is found by halving."""
    try:
        return dict(read_vm_entries(journal, vms))
    except Unsupported as error:
        if len(vms) < 2:
            return {vm.moid: error.message for vm in vms}
    half = len(vms) // 2
    return _read_entries(journal, vms[:half]) | _read_entries(journal, vms[half:])


def read_pool(vcenter: VCenter, scope: Scope, request: Request, found: Membership) -> tuple[Pool, Situation]:
    soap, members = vcenter.soap, found.members
    places = dict.fromkeys(host.cluster_name or host.name for host in found.counted)
    if request.keep_free is not None and len({host.cluster or host for host in found.counted}) > 1 and not scope.hosts:
        raise InvalidInput(f"The pool spans {listing(places)}. For keep_free, give the cluster: one task for each.")
    loads, profiles = read_loads(soap, found.hosts), read_profiles_if_any(soap)
    own, watched = headroom.own_subjects(members, profiles), None
    if request.keep_free is not None and members:
        name, hosts = request.keep_free_profile, [load.host for load in loads]
        watched = headroom.named_subject(name, profiles, hosts, str(scope)) if name else headroom.only_subject(own)
    pool = Pool(
        replace(request, allow_start=False) if found.unread_hosts and _caps_starts(request) else request,
        counted=frozenset(host.moid for host in found.counted),
        subjects=tuple(dict.fromkeys(filter(None, [watched, *own]))),
        watched=watched,
        running_aside=found.running_aside,
        placed_by_drs=read_placed_by_drs(soap, members, found.hosts),
    )
    return pool, _situation(vcenter, pool, members, loads)


def _situation(vcenter: VCenter, pool: Pool, members: Sequence[Vm], loads: Sequence[HostLoad]) -> Situation:
    targets = _targets(pool, loads)
    table = read_capacity(vcenter, pool.subjects, targets, loads=loads) if pool.subjects else {}
    figures = {
        subject: headroom.total([table[target][index] for target in targets])
        for index, subject in enumerate(pool.subjects)
    }
    by_host = {
        target.host.moid: row[0].remaining
        for target, row in table.items()
        if pool.watched and target.host and row[0].remaining is not None
    }
    estimates = estimate_targets(loads, pool.subjects, targets)
    gaps = [gap for target in table for pair in zip(table[target], estimates[target]) for gap in headroom.gaps(*pair)]
    return Situation(tuple(members), tuple(loads), figures, by_host, tuple(gaps))


def _targets(pool: Pool, loads: Sequence[HostLoad]) -> list[Target]:
    """One query for a whole cluster, unless it might count a host that is out, or the model needs figures by host."""
    usable = [load for load in loads if load.available and load.host.moid in pool.counted]
    modelled = pool.watched is None or all(estimate_host(load, pool.watched).max is not None for load in usable)
    whole = modelled and len(usable) == len(loads)
    refs = [load.host.ref for load in usable]
    return list(dict.fromkeys(Target(ref.cluster, None if whole and ref.cluster else ref) for ref in refs))


class PoolRun:
    """`history` and `done` stay true if a move fails."""

    def __init__(self, vcenter: VCenter, pool: Pool, now: Situation, warn: Callable[[str], None]) -> None:
        self._vcenter = vcenter
        self._pool = pool
        self._warn = warn
        self.now = now
        self.history = History()
        self.done: list[str] = []

    def converge(self) -> None:
        try:
            while move := next_move(self._pool, self.now, self.history):
                self._make(move)
                self._look_again()
                pool_report.require_known_headroom(self._pool, self.now)
            pool_report.require_served(self._pool, self.now, self.history)
        except GpuopsError as error:
            so_far = pool_report.result(self._pool, self.now, self.history)
            error.result.update(vms_started=so_far["vms_started"], vms_stopped=so_far["vms_stopped"])
            raise

    def _make(self, move: Move) -> None:
        soap, request = self._vcenter.soap, self._pool.request
        if move.action == SHUT_DOWN:
            self._shut_down(move.vms)
            return
        for vm in move.vms:
            try:
                if (power_on if move.action == START else suspend)(soap, vm, request.timeout):
                    self._note(move.action, vm)
            except (NotFound, PreconditionFailed, TaskFailed, TimedOut) as error:
                if move.action == START and isinstance(error, NoRoom):
                    self.history.refused.append(vm)
                    self._warn(f"{error.message} No other VM like it was tried.")
                else:
                    self.history.failed[vm.moid] = Failure(move.action, vm, error)

    def _shut_down(self, vms: Sequence[Vm]) -> None:
        request = self._pool.request
        was_hard: dict[Vm, bool] = {}
        try:
            shut_down_all(self._vcenter.soap, vms, request.timeout, request.force_stop, was_hard.__setitem__)
        except TimedOut as error:
            late = error if request.force_stop else TimedOut(f"{error.message} Raise timeout, or set force_stop.")
            self.history.failed.update({vm.moid: Failure(SHUT_DOWN, vm, late) for vm in vms if vm not in was_hard})
        finally:
            for vm in filter(was_hard.__contains__, vms):
                self._note(POWER_OFF if was_hard[vm] else SHUT_DOWN, vm)

    def _note(self, action: str, vm: Vm) -> None:
        self.history.acts.append(Act(action, vm))
        self.done.append(pool_report.line(self.history.acts[-1]))

    def _look_again(self) -> None:
        """vCenter's figures may trail a power change. They have caught up when they relate to the VMs as before."""
        soap, earlier = self._vcenter.soap, self.now.gaps

        def read() -> None:
            loads = read_loads(soap, [load.host.ref for load in self.now.loads])
            members = read_vms(soap, (vm.moid for vm in self.now.members))
            self.now = _situation(self._vcenter, self._pool, members, loads)

        def pending(value: None) -> str | None:
            gaps = self.now.gaps
            return None if gaps == earlier or not any(gaps) else "the figures are from before the last move"

        with suppress(TimedOut):
            wait_until(read, pending, "vCenter's capacity figures", CATCH_UP_SECONDS)
