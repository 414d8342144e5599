"""The fewest moves after which enough VMs fit in one cluster.

This is bin packing, so it is not solved exactly. Two greedy passes clear the cheapest GPUs. In a small cluster, a
best-first search over single moves then looks for a shorter plan, or for one that they missed, within a fixed effort.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from heapq import heapify, heappop, heappush
from itertools import count
from math import ceil
from typing import NamedTuple

from .._capacity.card import SAME_SIZE
from .room_host import HostRoom, Leavers, Tenant

MOST_HOSTS_SEARCHED = 24
SEARCH_EFFORT = 4000
DESTINATIONS_TRIED = 4
NEVER = 1_000_000

Rank = tuple[int, float, float, int]


class Hop(NamedTuple):
    """`source` and `destination` index the list of hosts."""

    tenant: Tenant
    source: int
    destination: int


@dataclass(frozen=True)
class Route:
    """Moves in their order, and the hosts after the last."""

    hops: tuple[Hop, ...]
    hosts: tuple[HostRoom, ...]

    @property
    def fits(self) -> int:
        return sum(host.fits for host in self.hosts)


def best_route(
    hosts: Sequence[HostRoom], goal: int, max_moves: int | None = None, effort: int = SEARCH_EFFORT
) -> Route:
    """If `goal` is out of reach, the route that comes nearest."""
    start, limit = Route((), tuple(hosts)), NEVER if max_moves is None else max_moves
    if start.fits >= goal:
        return start
    routes = [_Greedy(hosts, goal, limit, by_host).run() for by_host in (False, True)]
    best = min(routes, key=lambda route: (-min(route.fits, goal), len(route.hops)))
    if len(hosts) > MOST_HOSTS_SEARCHED:
        return best
    while best.fits < goal:
        further = _search(start, best.fits + 1, limit, effort)
        if further is None:
            return best
        best = further
    return _search(start, goal, len(best.hops) - 1, effort) or best


class _Destinations:
    """The hosts that can take one vGPU profile, best first.

    A host nearly always gets worse as a plan goes on, so it is ranked anew only when it comes up, or by `review`.
    """

    def __init__(self, hosts: Sequence[HostRoom], prices: Sequence[float], sample: Tenant) -> None:
        self._hosts, self._prices, self._sample = hosts, prices, sample
        self._ranked: list[Rank] = []
        self._judged: dict[int, tuple[HostRoom, Rank | None]] = {}
        self.review(range(len(hosts)))

    def review(self, indexes: Iterable[int]) -> None:
        for index in indexes:
            host, (judged, rank) = self._hosts[index], self._judged.get(index, (None, None))
            if host is not judged:
                if rank:
                    del self._ranked[bisect_left(self._ranked, rank)]
                after = host.taking(self._sample)
                rank = _rank(index, host, after, self._prices[index]) if after else None
                self._judged[index] = host, rank
                if rank:
                    insort(self._ranked, rank)

    def best(self, tenant: Tenant, source: int) -> tuple[int, HostRoom] | None:
        position = 0
        while position < len(self._ranked):
            index = self._ranked[position][3]
            host = self._hosts[index]
            if host is not self._judged[index][0]:
                self.review([index])
                position = 0
            elif host.admits(tenant, self._hosts[source]) and (after := host.taking(tenant)):
                return index, after
            else:
                position += 1
        return None


class _Greedy:
    """Clears the cheapest GPUs first. `by_host` clears the cheapest hosts first and fills the costliest, which suits
    hosts that spread their VMs: once such a host has an idle GPU, it would put the next VM on it."""

    def __init__(self, hosts: Sequence[HostRoom], goal: int, limit: int, by_host: bool) -> None:
        self._hosts, self._goal, self._limit = list(hosts), goal, limit
        self._fits = sum(host.fits for host in hosts)
        self._prices = [_price(host) if by_host else 0.0 for host in hosts]
        self._hops: list[Hop] = []
        self._undo: list[tuple[int, HostRoom]] = []
        self._destinations: dict[str, _Destinations] = {}

    def run(self) -> Route:
        while self._fits < self._goal:
            before = self._fits
            self._review(range(len(self._hosts)))
            self._pool(self._clear_one_by_one())
            if self._fits == before:
                break
        return Route(tuple(self._hops), tuple(self._hosts))

    def _clear_one_by_one(self) -> list[tuple[int, Leavers]]:
        """Makes each clearing that gains by itself, and gives those that did not."""
        order, seen, failed = count(), set[Leavers](), []

        def offers(index: int) -> Iterator[tuple[float, float, int, int, int, Leavers]]:
            for leavers, gain in self._hosts[index].clearings():
                if leavers not in seen:
                    seen.add(leavers)
                    yield self._prices[index], len(leavers) / gain, next(order), gain, index, leavers

        queue = [offer for index in range(len(self._hosts)) for offer in offers(index)]
        heapify(queue)
        while queue and self._fits < self._goal:
            gain, index, leavers = heappop(queue)[3:]
            first = self._destination(leavers[0], index)
            if first is None or self._loss(*first) >= gain or not self._clear(index, leavers, above=self._fits):
                failed.append((index, leavers))
            elif not _clears_gpu_by_gpu(self._hosts[index]):
                for offer in offers(index):
                    heappush(queue, offer)
        return failed

    def _pool(self, failed: Sequence[tuple[int, Leavers]]) -> None:
        """Giving up an idle GPU pays once it has taken the VMs of two others, so losses are accepted until then."""
        by_size: dict[int, list[tuple[int, Leavers]]] = {}
        for index, leavers in sorted(failed, key=lambda pair: len(pair[1])):
            if (vgpu := leavers[0].vgpu) and not _are_on_full_gpus(self._hosts[index], leavers):
                by_size.setdefault(vgpu.size_gb, []).append((index, leavers))
        for clearings in by_size.values() if self._fits < self._goal else ():
            self._review(range(len(self._hosts)))
            mark, fits = len(self._hops), self._fits
            for index, leavers in clearings:
                if fits >= self._goal:
                    return
                if self._clear(index, leavers, above=-1) and self._fits > fits:
                    mark, fits = len(self._hops), self._fits
            self._take_back(mark)

    def _clear(self, source: int, leavers: Leavers, above: int) -> bool:
        """Moves those of `leavers` that are still there, or none unless more than `above` fit afterwards."""
        host, mark = self._hosts[source], len(self._hops)
        left = [tenant for tenant in leavers if tenant not in host.gone]
        if not left or mark + len(left) > self._limit or not host.located().issuperset(left):
            return False
        cleared = host.without(left)
        if cleared.fits <= host.fits:
            return False
        for tenant in left:
            found = self._destination(tenant, source)
            if found is None or self._fits + cleared.fits - host.fits - self._loss(*found) <= above:
                self._take_back(mark)
                return False
            self._hops.append(Hop(tenant, source, found[0]))
            self._undo += [(source, host), (found[0], self._hosts[found[0]])]
            self._set(*found)
        self._set(source, cleared)
        return True

    def _loss(self, index: int, after: HostRoom) -> int:
        return self._hosts[index].fits - after.fits

    def _take_back(self, mark: int) -> None:
        undone = self._undo[2 * mark :]
        for index, host in reversed(undone):
            self._set(index, host)
        del self._undo[2 * mark :], self._hops[mark:]
        self._review({index for index, host in undone})

    def _set(self, index: int, host: HostRoom) -> None:
        self._fits -= self._loss(index, host)
        self._hosts[index] = host

    def _review(self, indexes: Collection[int]) -> None:
        for destinations in self._destinations.values():
            destinations.review(indexes)

    def _destination(self, tenant: Tenant, source: int) -> tuple[int, HostRoom] | None:
        if tenant.profile not in self._destinations:
            self._destinations[tenant.profile] = _Destinations(self._hosts, self._prices, tenant)
        return self._destinations[tenant.profile].best(tenant, source)


def _are_on_full_gpus(host: HostRoom, leavers: Leavers) -> bool:
    return not any(gpu.state.room(vgpu)[1] for gpu in host.known for tenant, vgpu in gpu.vgpus if tenant in leavers)


def _clears_gpu_by_gpu(host: HostRoom) -> bool:
    """Then one clearing changes none of the host's others."""
    return host.setting.demand.is_one_vgpu and all(gpu.state.card.mode == SAME_SIZE for gpu in host.known)


def _price(host: HostRoom) -> float:
    """The moves for each VM that fits more, over all the host's GPUs."""
    clearings = host.clearings()
    return sum(len(leavers) for leavers, gain in clearings) / sum(dict(clearings).values()) if clearings else NEVER


def _rank(index: int, before: HostRoom, after: HostRoom, price: float) -> Rank:
    """A destination should lose no room. A GPU that takes a VM is no longer cleared, so it should be a costly one."""
    given_up = (
        [gpu for gpu in before.known if gpu.vgpus and gpu not in after.known] if after.known != before.known else []
    )
    cheapest = min(
        (len(gpu.vgpus) for gpu in given_up if all(tenant.stays is None for tenant, vgpu in gpu.vgpus)), default=NEVER
    )
    return before.fits - after.fits, -price, -cheapest, index


def _search(start: Route, goal: int, limit: int, effort: int) -> Route | None:
    """A* for a route of at most `limit` moves. `effort` is how many states it may look at."""
    ladder, look, tracking = cache(_ladder), cache(_look), cache(HostRoom.tracking)
    without = cache(lambda host, tenant: host.without([tenant]))
    order, seen = count(), set[object]()

    def moves_left(route: Route) -> int:
        """As if every VM found a place that costs nothing."""
        missing, moves = goal - route.fits, 0.0
        for price, gain in sorted(rung for host in route.hosts for rung in ladder(host)) if missing > 0 else ():
            moves, missing = moves + price * min(gain, missing), missing - gain
            if missing <= 0:
                break
        return NEVER + 1 if missing > 0 else ceil(round(moves, 6))

    queue = [(moves_left(start), 0, next(order), start)]
    while queue and queue[0][0] <= limit:
        route = heappop(queue)[3]
        if route.fits >= goal:
            return route
        for hop in _next_hops(route.hosts) if len(seen) < effort else ():
            hosts = list(route.hosts)
            hosts[hop.source] = without(hosts[hop.source], hop.tenant)
            hosts[hop.destination] = tracking(hosts[hop.destination], hop.tenant) or hosts[hop.destination]
            state = tuple(map(look, hosts))
            if state not in seen and len(seen) < effort:
                seen.add(state)
                after = Route((*route.hops, hop), tuple(hosts))
                heappush(queue, (len(after.hops) + moves_left(after), -len(after.hops), next(order), after))
    return None


def _look(host: HostRoom) -> object:
    """Equal for states of one host that differ only in which of two alike VMs or GPUs is which."""
    gpus = Counter(
        (gpu.state, frozenset(Counter(tenant.kind for tenant, vgpu in gpu.vgpus).items())) for gpu in host.known
    )
    return frozenset(gpus.items()), host.layouts, host.fits


def _ladder(host: HostRoom) -> list[tuple[float, int]]:
    """The moves for each VM gained, and how many are gained, as the host is cleared step by step."""
    rungs = []
    while clearings := host.clearings():
        leavers, gain = clearings[0]
        rungs.append((len(leavers) / gain, gain))
        host = host.without(leavers)
    return rungs


def _next_hops(hosts: Sequence[HostRoom]) -> Iterator[Hop]:
    """Of the VMs on one GPU that are alike, only the first is tried."""
    for source, host in enumerate(hosts):
        for gpu in host.known:
            for tenant in {tenant.kind: tenant for tenant, vgpu in gpu.vgpus[::-1] if not tenant.stays}.values():
                ranks = sorted(
                    _rank(index, other, after, 0)
                    for index, other in enumerate(hosts)
                    if other.admits(tenant, host) and (after := other.taking(tenant))
                )
                yield from (Hop(tenant, source, rank[3]) for rank in ranks[:DESTINATIONS_TRIED])
