"""A pool's next move. Runs end only when there is none, and none depends on the past, so a rerun finds none either."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce

from .._capacity.load import HostLoad
from .._capacity.rows import Figures, Subject
from .._capacity.what_if import after_start, after_stop
from .._core.errors import GpuopsError, TimedOut
from .._vcenter.vm import Vm
from .headroom import known_remaining, most_gained, most_lost_by_start, units
from .placement import start_hosts
from .pool import Request

START, SHUT_DOWN, SUSPEND, POWER_OFF = "start", "shut down", "suspend", "power off"


@dataclass(frozen=True)
class Pool:
    """What holds for a whole run. Slots are counted on the hosts of `counted`, and kept free for `watched`.

    `running_skipped` is how many VMs of the pool are skipped, and may be running.
    """

    request: Request
    counted: frozenset[str]
    subjects: tuple[Subject, ...] = ()
    watched: Subject | None = None
    placed_by_drs: frozenset[str] = frozenset()
    running_skipped: int = 0
    # What a start costs on each host, for as long as that host's load stays the same.
    costs: dict[tuple[object, ...], tuple[HostLoad, int]] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True)
class Situation:
    """`members` are in natural order. `watched_by_host` holds vCenter's figures, where it was asked host by host."""

    members: tuple[Vm, ...]
    loads: tuple[HostLoad, ...]
    figures: Mapping[Subject, Figures]
    watched_by_host: Mapping[str, int] = field(default_factory=dict)
    # How far vCenter's figures are from the estimate's.
    gaps: tuple[int, ...] = ()

    @cached_property
    def running(self) -> list[Vm]:
        return [vm for vm in self.members if vm.running]

    @cached_property
    def cluster_of(self) -> Mapping[str | None, object]:
        return {load.host.moid: load.host.ref.cluster for load in self.loads}


@dataclass(frozen=True)
class Move:
    """One start, or stops that do not depend on each other."""

    action: str
    vms: tuple[Vm, ...]


@dataclass(frozen=True)
class Act:
    action: str
    vm: Vm


@dataclass(frozen=True)
class Failure:
    """A start or stop that went wrong for this VM alone."""

    action: str
    vm: Vm
    error: GpuopsError


@dataclass
class History:
    """This run so far. It only guards against going round in circles when vCenter does not behave as forecast."""

    acts: list[Act] = field(default_factory=list)
    refused: list[Vm] = field(default_factory=list)
    failed: dict[str, Failure] = field(default_factory=dict)

    @property
    def started(self) -> set[str]:
        return {act.vm.moid for act in self.acts if act.action == START}

    @property
    def overshot(self) -> bool:
        actions = [act.action for act in self.acts]
        return START in actions and any(action != START for action in actions[actions.index(START) :])


def next_move(pool: Pool, now: Situation, history: History) -> Move | None:
    request = pool.request
    stop = SUSPEND if request.stop_method == "suspend" else SHUT_DOWN
    stoppable = _stoppable(request, now, history)
    if too_many := stoppable[: surplus(pool, now, history)]:
        return Move(stop, tuple(too_many))
    if needed := _to_stop_for_headroom(pool, now, stoppable):
        return Move(stop, tuple(needed))
    is_full = request.max_running is not None and count_running(pool, now, history) >= request.max_running
    if request.allow_start and not is_full and not history.overshot and (vm := _to_start(pool, now, history)):
        return Move(START, (vm,))
    return None


def count_running(pool: Pool, now: Situation, history: History) -> int:
    """With those in an unknown state, such as a VM whose start has not ended."""
    starting = {
        key for key, item in history.failed.items() if item.action == START and isinstance(item.error, TimedOut)
    }
    return len(starting.union(vm.moid for vm in now.running)) + pool.running_skipped


def surplus(pool: Pool, now: Situation, history: History) -> int:
    """How many have to stop for `max_running`. Only VMs that are known to run make up `min_running`."""
    request = pool.request
    if request.max_running is None:
        return 0
    return max(0, min(count_running(pool, now, history) - request.max_running, len(now.running) - request.min_running))


def without_tools(request: Request, now: Situation, history: History) -> list[Vm]:
    """The VMs whose stop could only time out. The Tools of a VM that this run started are yet to come."""
    if request.stop_method != "shutdown" or request.force_stop:
        return []
    started = history.started
    return [vm for vm in now.running if not vm.tools_running and vm.moid not in started]


def _stoppable(request: Request, now: Situation, history: History) -> list[Vm]:
    """Last first, and those without VMware Tools after all others."""
    # A VM that someone else starts again each time is stopped only twice.
    stops = Counter(act.vm.moid for act in history.acts if act.action != START)
    vms = [vm for vm in reversed(now.running) if vm.connected and vm.moid not in history.failed and stops[vm.moid] < 2]
    last = {vm.moid for vm in without_tools(request, now, history)}
    return sorted(vms, key=lambda vm: vm.moid in last)


def spare(pool: Pool, now: Situation) -> int | None:
    """The slots beyond `keep_free`, below 0 if some are missing. None where nothing is kept free."""
    if pool.watched is None or pool.request.keep_free is None:
        return None
    return (known_remaining(now.figures[pool.watched]) or 0) - pool.request.keep_free


def _to_start(pool: Pool, now: Situation, history: History) -> Vm | None:
    tried = history.started | history.failed.keys()
    ruled_out = {_kind(pool, now, vm) for vm in history.refused}
    margin = None if count_running(pool, now, history) < pool.request.min_running else spare(pool, now)
    for vm in now.members:
        if vm.running or vm.moid in tried or not vm.connected or (kind := _kind(pool, now, vm)) in ruled_out:
            continue
        hosts = start_hosts(vm, now.loads, vm.moid in pool.placed_by_drs)
        if _may_fit(pool, now, vm, hosts) and (margin is None or start_cost(pool, now, vm, hosts) <= margin):
            return vm
        ruled_out.add(kind)
    return None


def _kind(pool: Pool, now: Situation, vm: Vm) -> tuple[object, ...]:
    """VMs of one kind have the same devices and the same hosts to choose from, so one verdict serves them all."""
    where = now.cluster_of.get(vm.host) if vm.moid in pool.placed_by_drs else vm.host
    return vm.vgpus, vm.directpath, vm.pci_addresses, where


def _may_fit(pool: Pool, now: Situation, vm: Vm, hosts: Sequence[HostLoad]) -> bool:
    """Room outside the scope does not count: a VM that starts there has left the pool."""
    for subject, figures in now.figures.items():
        if figures.remaining is not None and figures.remaining < units(vm, subject):
            return False
    return after_start([load for load in hosts if load.host.moid in pool.counted], vm, vm.directpath) is not None


def start_cost(pool: Pool, now: Situation, vm: Vm, hosts: Iterable[HostLoad]) -> int:
    """The worst case, since DRS may pick any of the hosts. A start that had to be undone would recur on every run."""
    if pool.watched is None:
        return 0
    watched, source = pool.watched, now.figures[pool.watched].source

    def on(load: HostLoad) -> int:
        host = load.host.moid
        key = host, vm.vgpus, vm.directpath, vm.pci_addresses, source, now.watched_by_host.get(host)
        if key not in pool.costs or pool.costs[key][0] is not load:
            pool.costs[key] = load, most_lost_by_start(load, vm, watched, source, now.watched_by_host)
        return pool.costs[key][1]

    return max((on(load) for load in hosts if load.host.moid in pool.counted), default=0)


def _to_stop_for_headroom(pool: Pool, now: Situation, last_first: Sequence[Vm]) -> list[Vm]:
    """Last first, but without those whose stop frees nothing, such as one that shares its GPU with an outsider.

    The gains are best-case figures, so all of these are needed and can stop together.
    """
    missing, allowed = -(spare(pool, now) or 0), len(now.running) - pool.request.min_running
    if pool.watched is None or missing <= 0 or allowed <= 0:
        return []
    watched, source = pool.watched, now.figures[pool.watched].source
    loads: dict[str | None, HostLoad] = {load.host.moid: load for load in now.loads if load.host.moid in pool.counted}

    def gain(vms: Sequence[Vm]) -> int:
        if not vms:
            return 0
        before = loads[vms[0].host]
        return most_gained(before, reduce(after_stop, vms, [before])[0], watched, source)

    competing = [
        vm for vm in last_first if vm.host in loads and (vm.vgpus if watched.vgpu_profile else vm.pci_addresses)
    ]
    needed = _fewest(competing, missing, gain)
    return needed if len(needed) <= allowed else _fewest(needed[:allowed], missing, gain)


def _fewest(candidates: Sequence[Vm], goal: int, gain: Callable[[Sequence[Vm]], int]) -> list[Vm]:
    """The shortest head of the list that gains `goal`, or the most, less those it can do without.

    `gain` judges VMs of one host.
    """
    chosen: dict[str | None, list[Vm]] = {}
    gains: dict[str | None, int] = {}
    for vm in candidates:
        chosen.setdefault(vm.host, []).append(vm)
        gains[vm.host] = gain(chosen[vm.host])
        if sum(gains.values()) >= goal:
            break
    head, enough = list(candidates[: sum(map(len, chosen.values()))]), min(goal, sum(gains.values()))
    for vm in reversed(list(head)):
        others = [other for other in chosen[vm.host] if other is not vm]
        without = {**gains, vm.host: gain(others)}
        if sum(without.values()) >= enough:
            chosen[vm.host], gains = others, without
            head = [other for other in head if other is not vm]
    return head
