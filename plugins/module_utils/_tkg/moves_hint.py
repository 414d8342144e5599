"""Whether vMotions would end a shortage of slots, in words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._core.text import counted
from .._vms.room_cluster import Cluster
from .._vms.room_search import best_route


class Need(NamedTuple):
    """So many more `nodes` of a VM class, and by name each vSphere cluster in which they may start."""

    vm_class: str
    nodes: int
    clusters: Sequence[tuple[str, Cluster]]


class _Way(NamedTuple):
    short_by: int
    moves: int
    calls: list[str]


def about_moves(needs: Iterable[Need]) -> str:
    """Each class is planned for by itself, so for several classes only a no is certain."""
    ways = [(need, _way(need)) for need in needs]
    for need, way in ways:
        if way.short_by:
            nodes = counted(way.short_by, "node")
            return f"Moving VMs would not do: it leaves {nodes} of class {need.vm_class} without room."
    moves, calls = sum(way.moves for need, way in ways), ", and ".join(call for need, way in ways for call in way.calls)
    if not moves:
        return "Each class fits by itself, so it cannot be told whether moving VMs would make room for all together."
    how = f"{counted(moves, 'vMotion')}: run vgpu_consolidate with {calls}."
    if len(ways) == 1:
        return f"Moving VMs would do, with {how}"
    return f"Moving VMs may do. Each class by itself fits after {how}"


def _way(need: Need) -> _Way:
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
    return _Way(max(0, missing), moves, calls)
