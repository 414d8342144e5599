"""`make_room_for` on small random fleets, against a search of every sequence of moves.

The search shares no code with the planner. It moves the lab's VMs by the lab's rules, so it knows which GPU a host
picks and where in its memory a vGPU lies, which the planner does not. It may move a VM more than once.
"""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.load import HostLoad, load_hosts
from ansible_collections.gpuops.vsphere.plugins.module_utils._hosts.vgpu_migration import Migration
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.device import (
    DirectPathDevice,
    Passthrough,
    PciDevice,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.host import GraphicsConfig
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.room_cluster import cluster_of
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.room_demand import demand_of
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.room_search import SEARCH_EFFORT, Route, best_route
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.catalog import VGPU_TYPES
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import host_with

NIC = DirectPathDevice("15b3:101d")
SIZES = (4, 6, 8, 12)


class Guest(NamedTuple):
    """A VM on an L4. `offset` is its place in mixed-size mode, and `barred` a host that a rule keeps it from, or -1."""

    size: int
    pinned: bool
    barred: int
    offset: int = 0


Gpus = tuple[tuple[Guest, ...], ...]
State = tuple[Gpus, ...]


@dataclass(frozen=True)
class Case:
    """Each new VM needs `vgpus` of `size` GB, and one of its host's `nics` unless that is None."""

    start: State
    policies: tuple[str, ...]
    mixed: bool
    size: int
    vgpus: int
    nics: tuple[int, ...] | None
    count: int = 0


class Outcome(NamedTuple):
    """The moves of the plan and of the best one, None where there is none, and whether the plan kept its promise."""

    planned: int | None
    best: int | None
    holds: bool


def random_case(seed: int, mixed: bool = False, classes: bool = False) -> Case:
    """Two to four hosts with one to three GPUs and up to nine VMs. It asks for one to three more than fit.

    Mixed-size GPUs have far more states to search, so their fleets are smaller.
    """
    most_hosts, most_gpus, most_vms = (3, 2, 5) if mixed else (4, 3, 9)
    chance = random.Random(seed)
    hosts, sizes = chance.randint(2, most_hosts), chance.sample(SIZES, chance.randint(1, 2))
    gpus: list[list[tuple[Guest, ...]]] = [[()] * chance.randint(1, most_gpus) for host in range(hosts)]
    for _vm in range(chance.randint(3, most_vms)):
        host, size = chance.randrange(hosts), chance.choice(sizes)
        index = chance.randrange(len(gpus[host]))
        if places := _places(gpus[host][index], size, mixed):
            barred = (host + chance.randrange(1, hosts)) % hosts if chance.random() < 0.1 else -1
            guest = Guest(size, chance.random() < 0.1, barred, chance.choice(places))
            gpus[host][index] = tuple(sorted((*gpus[host][index], guest)))
    with_nic = classes and chance.random() < 0.5
    case = Case(
        start=tuple(map(tuple, gpus)),
        policies=tuple(chance.choice(("performance", "consolidation")) for host in range(hosts)),
        mixed=mixed,
        size=chance.choice((12, 24) if classes else [size for size in (12, 24, 24) if size not in sizes]),
        vgpus=2 if classes and not with_nic else 1,
        nics=tuple(chance.randint(0, 3) for host in range(hosts)) if with_nic else None,
    )
    return replace(case, count=remaining(case, case.start) + chance.choice((1, 1, 2, 3)))


@cache
def _places(guests: tuple[Guest, ...], size: int, mixed: bool) -> list[int]:
    kind = VGPU_TYPES[f"nvidia_l4-{size}q"]
    if not mixed:
        return [0] * (kind.maximum - len(guests)) if all(guest.size == size for guest in guests) else []
    return [at for at in kind.placements if all(at + size <= it.offset or it.offset + it.size <= at for it in guests)]


def remaining(case: Case, state: State) -> int:
    fits = [sum(len(_places(guests, case.size, case.mixed)) for guests in gpus) // case.vgpus for gpus in state]
    return sum(fits if case.nics is None else map(min, fits, case.nics))


def _arrival(case: Case, host: int, gpus: Gpus, guest: Guest) -> tuple[int, Guest] | None:
    options = [index for index, guests in enumerate(gpus) if _places(guests, guest.size, case.mixed)]
    if not options or guest.pinned or guest.barred == host:
        return None
    index = (max if case.policies[host] == "consolidation" else min)(options, key=lambda index: len(gpus[index]))
    return index, guest._replace(offset=_places(gpus[index], guest.size, case.mixed)[0])


def _moved(case: Case, state: State, source: int, gpu: int, guest: Guest, destination: int) -> State | None:
    arrival = None if source == destination else _arrival(case, destination, state[destination], guest)
    if arrival is None or guest not in state[source][gpu]:
        return None
    after = [list(gpus) for gpus in state]
    after[source][gpu] = tuple(sorted((Counter(state[source][gpu]) - Counter([guest])).elements()))
    after[destination][arrival[0]] = tuple(sorted((*state[destination][arrival[0]], arrival[1])))
    return tuple(map(tuple, after))


def _neighbours(case: Case, state: State) -> Iterator[State]:
    for source, gpus in enumerate(state):
        for gpu, guests in enumerate(gpus):
            for guest in set(guests):
                yield from filter(None, (_moved(case, state, source, gpu, guest, to) for to in range(len(state))))


def _holds(case: Case, route: Route, guests: Mapping[str, tuple[int, Guest]]) -> bool:
    """Whether every move can be made, and as many fit afterwards as the plan says."""
    state, places = case.start, dict(guests)
    for tenant, source, destination in route.hops:
        gpu, guest = places[tenant.vm.moid]
        arrival = _arrival(case, destination, state[destination], guest)
        after = _moved(case, state, source, gpu, guest, destination)
        if arrival is None or after is None:
            return False
        state, places[tenant.vm.moid] = after, arrival
    return remaining(case, state) >= route.fits


def _memory_allows(case: Case) -> bool:
    used = sum(guest.size for gpus in case.start for guests in gpus for guest in guests)
    empty = tuple(((),) * len(gpus) for gpus in case.start)
    memory = 24 * sum(map(len, case.start))
    return remaining(case, empty) >= case.count and memory - used >= case.count * case.size * case.vgpus


def fewest_moves(case: Case) -> int | None:
    """Breadth first, until no new state is left."""
    frontier, seen, moves = {case.start} if _memory_allows(case) else set(), {case.start}, 0
    while frontier:
        if any(remaining(case, state) >= case.count for state in frontier):
            return moves
        frontier = {after for state in frontier for after in _neighbours(case, state)} - seen
        seen |= frontier
        moves += 1
    return None


def _as_read(case: Case) -> tuple[list[HostLoad], Migration, dict[str, tuple[int, Guest]]]:
    """What the collection would read of the fleet, and each VM's GPU and guest by MOID."""
    hosts, vms, guests = [], [], {}
    for number, gpus in enumerate(case.start):
        host, running = host_with(
            str(number),
            *([f"{guest.size}q" for guest in on_gpu] for on_gpu in gpus),
            mode="mixed_size" if case.mixed else "same_size",
            graphics=GraphicsConfig("shared_direct", case.policies[number]),
        )
        nics = [
            PciDevice(f"0000:a{index}:00.0", NIC.device, "NIC", "nic", active=Passthrough(True))
            for index in range(case.nics[number] if case.nics else 0)
        ]
        hosts.append(replace(host, devices=(*host.devices, *nics)))
        for vm, place in zip(running, ((gpu, guest) for gpu, on_gpu in enumerate(gpus) for guest in on_gpu)):
            vms.append(replace(vm, supervisor_managed=place[1].pinned))
            guests[vm.moid] = place
    barred = {moid: frozenset([str(guest.barred)]) for moid, (gpu, guest) in guests.items() if guest.barred >= 0}
    return load_hosts(hosts, vms), Migration((8, 0, 3), True, True, "manual", barred_hosts=barred), guests


def compare(case: Case, efforts: Sequence[int] = (SEARCH_EFFORT,)) -> list[Outcome]:
    """For each effort. With 0 only the greedy passes run, as in a large cluster."""
    loads, migration, guests = _as_read(case)
    demand = demand_of("class", [f"nvidia_l4-{case.size}q"] * case.vgpus, [NIC] if case.nics else [])
    cluster, best, outcomes = cluster_of(demand, loads, migration), fewest_moves(case), []
    for effort in efforts:
        route = best_route(cluster.hosts, case.count, effort=effort)
        moves = len(route.hops) if route.fits >= case.count else None
        outcomes.append(Outcome(moves, best, _holds(case, route, guests)))
    return outcomes
