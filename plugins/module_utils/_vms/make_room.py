"""The answer to `make_room_for`: the moves, or else how many VMs do not fit and what would help."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._core.text import counted, listing
from .._vcenter.host import skipped
from .consolidation import Move, outdated_plan
from .room_advice import Advice, advice, would_help
from .room_cluster import Cluster
from .room_host import HostRoom
from .room_search import Route, best_route

PINNED_VMS_NAMED = 3


@dataclass(frozen=True)
class Answer:
    """`reachable` is how many fit after the best moves that were found. If that is too few, `moves` is empty."""

    cluster: Cluster
    count: int
    reachable: int
    moves: Sequence[Move] = ()
    would_help: Sequence[Advice] = ()

    @property
    def fits(self) -> bool:
        return self.reachable >= self.count

    def result(self) -> dict[str, Any]:
        before = self.cluster.remaining(self.cluster.hosts)
        return {
            "moves": [move.row() for move in self.moves],
            "hosts_freed": [],
            "hosts_skipped": [skipped(load.host, reason) for load, reason in self.cluster.skipped],
            "fits": self.fits,
            "remaining_before": before,
            "remaining_after": self.reachable if self.fits else before,
            "short_by": max(0, self.count - self.reachable),
            "would_help": list(self.would_help),
        }

    def shortage(self) -> str:
        before = self.cluster.remaining(self.cluster.hosts)
        helps = self.reachable > before
        moves = f"vMotions would raise that to {self.reachable}" if helps else "no vMotion was found that helps"
        pinned = [
            f"{tenant.vm.name} {tenant.stays}"
            for host in self.cluster.hosts
            for tenant in host.setting.tenants
            if tenant.stays and tenant.vm.vgpus
        ]
        return " ".join(
            [
                f"The cluster lacks the capacity for {counted(self.count, 'more VM')} with the "
                f"{self.cluster.demand.name}. It has capacity for {before} now, and {moves}.",
                *([f"Some VMs cannot move: {listing(pinned, PINNED_VMS_NAMED)}."] if pinned else []),
                "You have these options:",
                *(item["message"] for item in self.would_help),
            ]
        )


def answer(cluster: Cluster, count: int, max_moves: int | None = None) -> Answer:
    unlimited = route = best_route(cluster.hosts, cluster.goal(count))
    if max_moves is not None and len(route.hops) > max_moves:
        route = best_route(cluster.hosts, cluster.goal(count), max_moves)
    reachable = cluster.remaining(route.hosts)
    if reachable >= count:
        return Answer(cluster, count, reachable, _moves(route))
    if cluster.remaining(unlimited.hosts) < count:
        return Answer(cluster, count, reachable, would_help=would_help(cluster, route, count))
    message = f"Raise max_moves to allow {counted(len(unlimited.hops), 'move')}."
    return Answer(cluster, count, reachable, would_help=[advice("max_moves", message)])


def _moves(route: Route) -> list[Move]:
    refs = [host.setting.load.host.ref for host in route.hosts]
    return [Move(hop.tenant.vm, refs[hop.source], refs[hop.destination]) for hop in route.hops]


def require_still_enough(planned: Answer, left: Sequence[Move], hosts: Mapping[str, HostRoom]) -> None:
    """Replays the moves that are `left` on the hosts as they are now, which are given by MOID."""
    after = dict(hosts)
    tenants = {tenant.vm.moid: tenant for host in hosts.values() for tenant in host.setting.tenants}
    stop = partial(outdated_plan, left[0])
    for move in left:
        source, destination, tenant = after[move.source.moid], after[move.destination.moid], tenants.get(move.vm.moid)
        if tenant is None or tenant not in source.located():
            raise stop(f"{move.vm.name} is no longer running where it was when the plan was made")
        if tenant.stays or destination.moid in tenant.barred:
            raise stop(f"{move.vm.name} {tenant.stays or f'is kept off {move.destination.name} by a DRS rule'}")
        arrived = destination.tracking(tenant)
        if arrived is None:
            raise stop(f"{move.destination.name} no longer has capacity for {move.vm.name}")
        after.update({source.moid: source.without([tenant]), destination.moid: arrived})
    fitting = planned.cluster.remaining(list(after.values()))
    if fitting < planned.count:
        raise stop(f"the moves would now free capacity for only {fitting} of the {counted(planned.count, 'VM')}")
