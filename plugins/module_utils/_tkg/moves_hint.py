"""Whether vMotions would end a shortage of slots, in words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._core.text import counted
from .._vms.room_cluster import Cluster
from .._vms.room_search import best_route


class Need(NamedTuple):
    """The number of new `nodes` of a VM class, and the vSphere clusters, with their names, in which they may start."""

    vm_class: str
    nodes: int
    clusters: Sequence[tuple[str, Cluster]]


class _Moves(NamedTuple):
    short_by: int
    moves: int
    calls: list[str]


def about_moves(needs: Iterable[Need]) -> str:
    """Each class is planned for by itself, so for several classes only a no is certain."""
    ways = [(need, _moves_for(need)) for need in needs]
    for need, way in ways:
        if way.short_by:
            nodes = counted(way.short_by, "node")
            return f"Moving VMs would not free enough capacity: {nodes} of class {need.vm_class} would still not fit."
    moves, calls = sum(way.moves for need, way in ways), ", and ".join(call for need, way in ways for call in way.calls)
    if not moves:
        return (
            "Each VM class fits by itself. It is not known whether moving VMs would free enough capacity for all of "
            "them together."
        )
    how = f"{counted(moves, 'vMotion')}: run vgpu_consolidate with {calls}."
    if len(ways) == 1:
        return f"Moving VMs would free enough capacity, with {how}"
    return f"Moving VMs may free enough capacity. Each VM class by itself would fit after {how}"


def _moves_for(need: Need) -> _Moves:
    """A VM moves only within its cluster, so each cluster in turn gives what it can."""
    missing = need.nodes - sum(cluster.remaining(cluster.hosts) for name, cluster in need.clusters)
    moves, calls = 0, []
    for name, cluster in need.clusters if missing > 0 else ():
        before = cluster.remaining(cluster.hosts)
        route = best_route(cluster.hosts, cluster.goal(before + missing))
        if (gain := min(missing, cluster.remaining(route.hosts) - before)) > 0:
            moves, missing = moves + len(route.hops), missing - gain
            # A class that the same run is about to create cannot be named yet.
            demand = cluster.demand
            what = f"vgpu_profile: {next(iter(demand.vgpus))}" if demand.is_one_vgpu else f"vm_class: {need.vm_class}"
            calls.append(f"cluster: {name} and make_room_for: {{{what}, count: {before + gain}}}")
    return _Moves(max(0, missing), moves, calls)
