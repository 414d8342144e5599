"""What DRS's own simulation of maintenance mode adds to our judgement of hosts that go down together."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from .._core.text import listing
from .evacuation import Blocker, Evacuation

REMEDY = "Free CPU or memory on the other hosts, or relax the rule or the HA reserve that DRS names"


@dataclass(frozen=True)
class Objection:
    """`vm` is a MOID, or None for the cluster. `is_constraint` is true for CPU, memory, a rule or HA's reserve."""

    vm: str | None
    text: str
    is_constraint: bool


@dataclass(frozen=True)
class Simulation:
    """`cleared` has the MOIDs of the hosts that DRS can evacuate together."""

    cleared: Collection[str]
    objections: Sequence[Objection]


def with_simulation(evacuation: Evacuation, simulation: Simulation) -> Evacuation:
    """DRS does not know which VMs will stop or which vGPU settings will change, so we check those ourselves."""
    host = evacuation.host
    if host.moid in simulation.cleared:
        return evacuation
    stuck = {blocker.vm.moid for blocker in evacuation.blockers if blocker.vm}
    blockers, doubts = [], []
    for vm in (vm for vm in (None, *evacuation.moving) if vm is None or vm.moid not in stuck):
        objections = [item for item in simulation.objections if item.vm == (vm.moid if vm else None)]
        is_plain = vm is not None and not vm.vgpus
        if reasons := _texts([item for item in objections if item.is_constraint or is_plain]):
            detail = f"DRS {'finds no other host for it' if vm else 'cannot evacuate it'}: {reasons}"
            blockers.append(Blocker(vm, "drs_refuses", detail, REMEDY))
        elif objections:
            doubts.append(f"{vm.name}: {_texts(objections)}" if vm else _texts(objections))
    if blockers or stuck:
        return replace(evacuation, blockers=(*evacuation.blockers, *blockers))
    reason = f" ({listing(doubts, 3)})" if doubts else ""
    note = f"{host.name}: DRS's simulation does not evacuate the host with the current settings{reason}."
    return replace(evacuation, notes=(*evacuation.notes, note), certain=False)


def _texts(objections: Sequence[Objection]) -> str:
    return listing(dict.fromkeys(item.text for item in objections), 3)
