"""Asks DRS whether it could evacuate hosts. Despite its name, ClusterEnterMaintenanceMode changes nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..._core.errors import GpuopsError
from ..._core.io.waiting import in_parallel
from ..._vcenter.inventory import Entity
from ..._vcenter.io.each_host import answer_or_error
from ..._vcenter.io.faults import describe
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Soap
from ..drs import Objection, Simulation, with_simulation
from ..evacuation import Evacuation

Group = Sequence[Evacuation]


def ask_drs(soap: Soap, evacuations: Sequence[Evacuation], batches: Sequence[Sequence[str]]) -> list[Evacuation]:
    """`batches` has the MOIDs of hosts that go down together. Each costs a request, if DRS has a VM to move for it."""
    by_moid = {item.host.moid: item for item in evacuations}
    groups: dict[Entity, list[Group]] = {}
    for batch in batches:
        members = [by_moid[key] for key in batch]
        for cluster in dict.fromkeys(item.host.ref.cluster for item in members):
            group = [item for item in members if item.host.ref.cluster == cluster]
            if cluster and any(item.relies_on_drs for item in group):
                groups.setdefault(cluster, []).append(group)
    for judged in in_parallel(lambda cluster: list(_judge(soap, cluster, groups[cluster])), groups):
        by_moid.update((item.host.moid, item) for item in judged)
    return [by_moid[item.host.moid] for item in evacuations]


def _judge(soap: Soap, cluster: Entity, groups: Sequence[Group]) -> Iterator[Evacuation]:
    answer: Simulation | GpuopsError | None = None
    for group in groups:
        # A cluster that has refused once, as for a privilege, is not asked for every host.
        if not isinstance(answer, GpuopsError):
            answer = answer_or_error(partial(_simulate, soap, cluster, group))
        for item in group:
            if isinstance(answer, GpuopsError):
                yield replace(
                    item, notes=(*item.notes, f"CPU, memory, affinity rules and HA were not checked. {answer.message}")
                )
            else:
                yield with_simulation(item, answer) if item.relies_on_drs else item


def _simulate(soap: Soap, cluster: Entity, group: Group) -> Simulation:
    resource = soap.reference(vim.ClusterComputeResource, cluster.moid)
    hosts = [soap.reference(vim.HostSystem, item.host.moid) for item in group]
    result = soap.read(lambda: resource.ClusterEnterMaintenanceMode(hosts), f"ask DRS in cluster '{cluster.name}'")
    targets = (part.target for advice in result.recommendations for part in (advice, *advice.action))
    return Simulation(
        {moid(target) for target in targets if isinstance(target, vim.HostSystem)},
        [
            Objection(moid(entry.vm) if entry.vm else None, describe(cause), _is_constraint(cause))
            for entry in (result.fault.faultsByVm if result.fault else ())
            for fault in entry.fault
            for cause in _causes(fault)
        ],
    )


def _causes(fault: Any) -> Iterator[Any]:
    """NoCompatibleHost and GenericDrsFault only wrap the reasons of single hosts."""
    inner = getattr(fault, "error", None) or getattr(fault, "hostFaults", None)
    if isinstance(inner, list):
        for item in inner:
            yield from _causes(item)
    else:
        yield fault


def _is_constraint(fault: Any) -> bool:
    faults = vim.fault
    kinds = (faults.InsufficientResourcesFault, faults.RuleViolation, faults.VmHostAffinityRuleViolation)
    return isinstance(fault, kinds) and not isinstance(fault, faults.InsufficientGraphicsResourcesFault)
