"""Whether the VMs that use a vGPU keep working once their hosts have a driver of another branch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from .._core.errors import PreconditionFailed
from .._core.text import counted, listing
from .._gpu.branches import branch_of, either, guests_of, named, steps_before, supports, unknown_branch_warnings


@dataclass(frozen=True)
class Guest:
    """`driver` is None where it is unknown. Only a node of a Kubernetes cluster reports its driver."""

    name: str
    host: str
    driver: str | None = None
    kubernetes_cluster: str | None = None


@dataclass(frozen=True)
class HostLeftBehind:
    """A host of the same cluster that keeps another branch. DRS may place any of `guests` on it."""

    name: str
    driver: str
    guests: list[str]


@dataclass(frozen=True)
class BranchChange:
    """`hosts` has the present driver of each host that has yet to go to `target`.

    `guests` are the vGPU VMs that may run on a host whose branch changes. `gaps` say what could not be read.
    """

    target: str = ""
    hosts: Mapping[str, str | None] = field(default_factory=dict)
    guests: Sequence[Guest] = ()
    gaps: Sequence[str] = ()
    left_behind: Sequence[HostLeftBehind] = ()

    def result(self) -> dict[str, Any]:
        return {
            "guests": [asdict(guest) for guest in self.guests],
            "planned_drivers": dict.fromkeys([*self.hosts, *(guest.name for guest in self.guests)], self.target),
            "hosts_left_behind": [asdict(host) for host in self.left_behind],
        }


def refuse_stranding(change: BranchChange) -> None:
    """Hosts go first, so every guest has to run on the new hosts with the driver that it has now."""
    target = branch_of(change.target)
    stranded: dict[int, list[Guest]] = {}
    for guest in change.guests:
        if target and (branch := branch_of(guest.driver)) and supports(target, branch) is False:
            stranded.setdefault(branch, []).append(guest)
    if target is None or not stranded:
        return
    # The guests that are furthest from the target determine the intermediate steps.
    furthest = max(stranded) if max(stranded) > target else min(stranded)
    present = min(filter(None, map(branch_of, change.hosts.values())), default=None)
    steps = ", then ".join(f"the {who} to {named(branch)}" for who, branch in steps_before(present, furthest, target))
    names = listing(
        f"{guest.kubernetes_cluster}/{guest.name} ({guest.driver})" for guests in stranded.values() for guest in guests
    )
    raise PreconditionFailed(
        f"Host driver {change.target} supports guest drivers of branch {either(guests_of(target))}, so the vGPU would "
        f"not load in {names}. Nothing was changed. First move {steps}. After that, you can install {change.target} "
        "on the hosts.",
        change.result(),
    )


def cautions(change: BranchChange) -> list[str]:
    target = branch_of(change.target)
    if target is None:
        return []
    warnings = [*change.gaps, *unknown_branch_warnings([target, *(branch_of(it.driver) for it in change.guests)])]
    if unseen := [guest.name for guest in change.guests if guest.driver is None]:
        warnings.append(
            f"The guest driver of {counted(len(unseen), 'vGPU VM')} is unknown: {listing(unseen)}. Check that each VM "
            f"has a guest driver that host driver {change.target} supports, such as a driver of branch "
            f"{either(guests_of(target))}."
        )
    return warnings
