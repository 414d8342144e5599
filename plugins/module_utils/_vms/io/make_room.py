"""Reads a cluster for `make_room_for`, and makes the moves."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..._capacity.figures import estimate_targets
from ..._capacity.io.capacity import read_capacity, read_loads, read_profiles_if_any
from ..._capacity.io.dpp import FIRST_VERSION, why_unsupported
from ..._capacity.load import HostLoad, profile_key
from ..._capacity.rows import VCENTER, Subject, Target, subject_of
from ..._core.errors import PreconditionFailed, Unsupported
from ..._core.io.waiting import in_parallel, wait_until
from ..._core.plan import Plan, Step, require_nothing_left
from ..._core.text import counted, version_numbers
from ..._hosts.io.vgpu_migration import read_migration
from ..._rollout.io.driver_order import Drivers
from ..._vcenter.inventory import Entity
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from .. import consolidation
from ..consolidation import Move
from ..make_room import Answer, answer, require_still_enough
from ..room_cluster import Answers, Cluster, cluster_of, key_of, read_again
from ..room_demand import Demand
from .consolidation import move_vm, require_privileges

SECONDS_FOR_FIGURES_TO_FOLLOW = 60


def read_cluster(vcenter: VCenter, entity: Entity, demand: Demand, loads: Sequence[HostLoad] | None = None) -> Cluster:
    """vCenter is asked about single hosts only if its figures for the cluster are not those of the estimate."""
    soap = vcenter.soap
    loads = read_loads(soap, vcenter.inventory.hosts_of([entity.moid])) if loads is None else loads
    migration = read_migration(soap, [entity.moid])[entity.moid]
    if reason := why_unsupported(soap):
        if demand.groups:
            raise Unsupported(f"Only DirectPath Profiles can count device groups. {reason}")
        blind = [f"Reserved capacity is counted as free. {reason}"] if soap.version >= FIRST_VERSION else []
        return replace(cluster_of(demand, loads, migration), warnings=tuple(blind))
    subjects, target = _subjects(vcenter, demand, loads), Target(entity)
    keys = list(map(key_of, subjects))
    figures = read_capacity(vcenter, subjects, [target], loads=loads)[target]
    estimates = estimate_targets(loads, subjects, [target])[target]
    by_host: dict[str, Answers] = {}
    if any(
        reported.source == VCENTER
        and (reported.unused_reservation or reported.remaining is None or reported.remaining != ours.remaining)
        for reported, ours in zip(figures, estimates)
    ):
        hosts = {load.host.moid: Target(entity, load.host.ref) for load in loads if load.available}
        table = read_capacity(vcenter, subjects, list(hosts.values()), loads=loads)
        by_host = {moid: dict(zip(keys, table[host])) for moid, host in hosts.items()}
    return cluster_of(demand, loads, migration, dict(zip(keys, figures)), by_host)


def _subjects(vcenter: VCenter, demand: Demand, loads: Sequence[HostLoad]) -> list[Subject]:
    """The wanted devices, the vGPUs that may move, and whatever else on these GPUs may have a reservation."""
    named = {key_of(subject): subject for subject in map(subject_of, read_profiles_if_any(vcenter.soap))}
    offered = {profile_key(name): name for load in loads for name in load.host.vgpu_profiles}
    running = {name for load in loads for name in load.consumed}
    subjects = [
        *(
            Subject(None, name)
            for key, name in offered.items()
            if key in demand.vgpus or key in running or key in named
        ),
        *(Subject(None, None, device) for device in demand.directpath),
        *(Subject(None, None, None, name) for name in demand.groups),
    ]
    others = [item for item in named.values() if item.device_group and item.device_group not in demand.groups]
    return [*(named.get(key_of(subject), subject) for subject in subjects), *others]


@dataclass(frozen=True)
class Job:
    """`done` outlives a plan, which is made anew after a lost request."""

    entity: Entity
    demand: Demand
    count: int
    max_moves: int | None
    timeout: int
    done: list[Move]


def plan_room(vcenter: VCenter, job: Job, loads: Sequence[HostLoad], check_mode: bool) -> Plan:
    planned = _answer(vcenter.soap, read_cluster(vcenter, job.entity, job.demand, loads), job)
    cluster = planned.cluster
    if not planned.fits and not check_mode:
        raise PreconditionFailed(" ".join([planned.shortage(), *cluster.warnings]), planned.result())
    moves, mover = planned.moves, _Mover(vcenter, job, planned)
    require_privileges(vcenter.soap, moves)
    before, after = consolidation.ends(moves)
    return Plan(
        result=planned.result(),
        steps=[Step([str(move)], partial(mover.move, index)) for index, move in enumerate(moves)],
        before=before,
        after=after,
        warnings=[
            *cluster.warnings,
            *consolidation.warnings(moves, [], cluster.migration),
            *([] if planned.fits else [planned.shortage()]),
        ],
        unmet=consolidation.unmet(moves, cluster.migration),
        confirm=mover.confirm,
    )


def _answer(soap: Soap, cluster: Cluster, job: Job) -> Answer:
    """A host's driver version may cost a request, so all hosts are asked only if a first plan goes to an older one."""
    limit = None if job.max_moves is None else job.max_moves - len(job.done)
    planned, drivers = answer(cluster, job.count, limit), Drivers(soap, {}, may_list_packages=True)
    hosts = {host.moid: host.setting.load.host for host in cluster.hosts}

    def versions(moids: Collection[str]) -> dict[str, tuple[int, ...]]:
        found = in_parallel(lambda moid: drivers.newest([hosts[moid]]), moids)
        return {moid: version_numbers(version or "") for moid, version in zip(moids, found)}

    known = versions({ref.moid for move in planned.moves for ref in (move.source, move.destination)})
    if any(() < known[move.destination.moid] < known[move.source.moid] for move in planned.moves):
        note = "The hosts have different NVIDIA drivers, so the plan moves no VM to a host with an older driver."
        cluster = replace(cluster.with_drivers(versions(hosts)), warnings=(*cluster.warnings, note))
        planned = answer(cluster, job.count, limit)
    return replace(planned, cluster=replace(cluster, warnings=(*cluster.warnings, *drivers.notes[:1])))


class _Mover:
    def __init__(self, vcenter: VCenter, job: Job, planned: Answer) -> None:
        self._vcenter, self._job, self._planned = vcenter, job, planned
        self._at_start = {host.moid: host for host in planned.cluster.hosts}
        self._now = dict(self._at_start)

    def move(self, index: int) -> None:
        """The hosts of the move before are read again too, which shows on which GPU that VM landed."""
        soap, moves, cluster = self._vcenter.soap, self._planned.moves, self._job.entity.moid
        recent = moves[max(0, index - 1) : index + 1]
        refs = list(dict.fromkeys(ref for move in recent for ref in (move.source, move.destination)))
        migration = read_migration(soap, [cluster])[cluster]
        for load in read_loads(soap, refs):
            self._now[load.host.moid] = read_again(self._at_start[load.host.moid], load, migration)
        require_still_enough(self._planned, moves[index:], self._now)
        move_vm(soap, moves[index], self._job.timeout)
        self._job.done.append(moves[index])

    def confirm(self) -> dict[str, Any]:
        job = self._job

        def too_few(now: Cluster) -> str | None:
            free = now.remaining(now.hosts)
            return f"capacity for {free}. Another VM may have taken the rest" if free < job.count else None

        what = f"vCenter to show capacity for {counted(job.count, 'more VM')} with the {job.demand.name}"
        read = partial(read_cluster, self._vcenter, job.entity, job.demand)
        now = wait_until(read, too_few, what, SECONDS_FOR_FIGURES_TO_FOLLOW)
        where = {tenant.vm.moid: host.moid for host in now.hosts for tenant in host.setting.tenants}
        last = {move.vm.moid: move for move in job.done}
        require_nothing_left([str(move) for moid, move in last.items() if where.get(moid) == move.source.moid])
        return {"moves": [move.row() for move in job.done], "remaining_after": now.remaining(now.hosts)}
