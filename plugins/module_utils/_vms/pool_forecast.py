"""What a pool's run would do, for check mode and the plan."""

from __future__ import annotations

from dataclasses import replace

from .._capacity.load import HostLoad
from .._capacity.rows import Figures, Subject
from .._capacity.what_if import after_start, after_stop
from .._vcenter.vm import Vm
from .headroom import likely_change, units
from .placement import start_hosts
from .pool_moves import START, Act, History, Pool, Situation, next_move, start_cost


def forecast(pool: Pool, now: Situation) -> tuple[Situation, History]:
    """A whole run on the model, with each VM on its own host while that has room."""
    history = History()
    while move := next_move(pool, now, history):
        for vm in move.vms:
            now = _after(pool, now, vm, move.action)
            history.acts.append(Act(move.action, vm))
    return now, history


def _after(pool: Pool, now: Situation, vm: Vm, action: str) -> Situation:
    if action == START:
        hosts = [load.host.moid for load in start_hosts(vm, now.loads, vm.moid in pool.placed_by_drs)]
        loads = after_start(now.loads, vm, vm.directpath, hosts) or now.loads
        moved = next(other for load in loads for other in load.vms if other.moid == vm.moid)
    else:
        loads = after_stop(now.loads, vm)
        moved = replace(vm, running=False, pci_addresses=(None,) * len(vm.pci_addresses))
    figures = dict(now.figures)
    for before, after in zip(now.loads, loads):
        if before is not after and before.host.moid in pool.counted:
            for subject in figures:
                change = likely_change(before, after, subject)
                if change is None:
                    change = _unmodelled_change(pool, now, before, vm, subject, action)
                figures[subject] = _shifted(figures[subject], change)
    members = tuple(moved if other.moid == vm.moid else other for other in now.members)
    return Situation(members, tuple(loads), figures, now.watched_by_host)


def _unmodelled_change(pool: Pool, now: Situation, load: HostLoad, vm: Vm, subject: Subject, action: str) -> int:
    if action != START:
        return units(vm, subject) or int(bool(vm.vgpus))
    return -start_cost(pool, now, vm, [load]) if subject == pool.watched else -units(vm, subject)


def _shifted(figures: Figures, change: int) -> Figures:
    def moved(value: int | None) -> int | None:
        return None if value is None else max(0, value + change)

    return figures._replace(remaining=moved(figures.remaining), remaining_at_least=moved(figures.remaining_at_least))
