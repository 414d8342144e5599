"""Moves a pool one step at a time, asking vCenter again after each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..._capacity.estimate import estimate_host
from ..._capacity.figures import estimate_targets
from ..._capacity.io.capacity import read_capacity, read_loads, read_profiles_if_any
from ..._capacity.load import HostLoad
from ..._capacity.rows import Target
from ..._core.errors import GpuopsError, InvalidInput, NotFound, PreconditionFailed, TaskFailed, TimedOut
from ..._core.io.waiting import wait_until
from ..._core.text import listing
from ..._vcenter.inventory import Scope
from ..._vcenter.io.power import NoRoom, power_on, shut_down_all, suspend
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.vm import Vm
from .. import headroom, pool_report
from ..pool import Request
from ..pool_moves import POWER_OFF, SHUT_DOWN, START, Act, Failure, History, Move, Pool, Situation, next_move
from .placement import read_placed_by_drs
from .pool_members import Membership, caps_starts
from .pool_watch import PoolWatch

CATCH_UP_SECONDS = 30


def read_pool(vcenter: VCenter, scope: Scope, request: Request, found: Membership) -> tuple[Pool, Situation]:
    soap, members = vcenter.soap, found.members
    places = dict.fromkeys(host.cluster_name or host.name for host in found.counted)
    if request.keep_free is not None and len({host.cluster or host for host in found.counted}) > 1 and not scope.hosts:
        raise InvalidInput(
            f"The pool spans {listing(places)}, but keep_free counts the slots of one cluster. "
            "Use one task for each cluster, and set cluster in each."
        )
    loads, profiles = read_loads(soap, found.hosts), read_profiles_if_any(soap)
    own, watched = headroom.own_subjects(members, profiles), None
    if request.keep_free is not None and members:
        name, hosts = request.keep_free_profile, [load.host for load in loads]
        watched = headroom.named_subject(name, profiles, hosts, str(scope)) if name else headroom.only_subject(own)
    pool = Pool(
        replace(request, allow_start=False) if found.unread_hosts and caps_starts(request) else request,
        counted=frozenset(host.moid for host in found.counted),
        subjects=tuple(dict.fromkeys(filter(None, [watched, *own]))),
        watched=watched,
        running_skipped=found.running_skipped,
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
        self._watch = PoolWatch(vcenter.soap, now.members, now.loads)
        self.now = now
        self.history = History()
        self.done: list[str] = []

    def converge(self) -> None:
        watch = self._watch
        try:
            while move := self._next_move():
                self._make(move)
                # Starts go one by one, so reading everything after each would cost the square of the pool's size.
                self._look_again(partial(watch.read_changes, move.vms) if move.action == START else watch.read_all)
            pool_report.require_served(self._pool, self.now, self.history)
        except GpuopsError as error:
            so_far = pool_report.result(self._pool, self.now, self.history)
            error.result.update(vms_started=so_far["vms_started"], vms_stopped=so_far["vms_stopped"])
            raise

    def _next_move(self) -> Move | None:
        """A run ends only on a read of everything, which is what the next run would begin with."""
        move = next_move(self._pool, self.now, self.history)
        if move or self._watch.last_read_was_whole:
            return move
        self._look_again(self._watch.read_all)
        return next_move(self._pool, self.now, self.history)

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
                    self._warn(f"{error.message} Other VMs with the same devices were not tried.")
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

    def _look_again(self, refresh: Callable[[], None]) -> None:
        """vCenter's figures may trail a power change. They have caught up when they relate to the VMs as before."""
        earlier = self.now.gaps

        def read() -> None:
            refresh()
            self.now = _situation(self._vcenter, self._pool, self._watch.members, self._watch.loads)

        def pending(value: None) -> str | None:
            gaps = self.now.gaps
            return None if gaps == earlier or not any(gaps) else "the figures are from before the last move"

        with suppress(TimedOut):
            wait_until(read, pending, "vCenter's capacity figures", CATCH_UP_SECONDS)
        pool_report.require_known_headroom(self._pool, self.now)
