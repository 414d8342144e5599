"""Figures for targets: estimated, or vCenter's own with what the estimate can add to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .estimate import estimate_cluster, estimate_host
from .load import HostLoad
from .rows import Figures, Subject, Target

Table = dict[Target, list[Figures]]


def estimate_targets(
    loads: Sequence[HostLoad], subjects: Sequence[Subject], targets: Sequence[Target], may_reserve: bool = False
) -> Table:
    """Each target's figures, in the order of `subjects`. `loads` holds every host of a cluster that is a target."""
    reserved = None if may_reserve else 0
    table: Table = {}
    members: dict[Target, list[tuple[HostLoad, list[Figures]]]] = {}
    for load in loads:
        figures = table[_target(load)] = [estimate_host(load, subject, reserved) for subject in subjects]
        members.setdefault(Target(load.host.ref.cluster), []).append((load, figures))
    for target in targets:
        if target.host is None:
            table[target] = [
                _cluster([(load, figures[index]) for load, figures in members.get(target, ())], reserved)
                for index in range(len(subjects))
            ]
    return {target: table[target] for target in targets}


def complete(
    answers: Mapping[Target, Sequence[Figures]], loads: Sequence[HostLoad], subjects: Sequence[Subject], fill_in: bool
) -> Table:
    """Adds `zero_reason` and `remaining_if_host_fails` to vCenter's answers.

    With `fill_in`, the estimate stands in where vCenter has no figures for a device without a DirectPath Profile.
    An answer that is `partial` stands for a query that failed, and stays as it is.
    """
    estimates = estimate_targets(loads, subjects, list(answers), may_reserve=True)
    hosts_of: dict[Target, list[Target]] = {}
    incomplete = {Target(target.cluster) for target, found in answers.items() if any(item.partial for item in found)}
    for load in loads:
        if not load.host.reachable:
            incomplete.add(Target(load.host.ref.cluster))
        if load.available:
            hosts_of.setdefault(Target(load.host.ref.cluster), []).append(_target(load))

    def one(target: Target, index: int) -> Figures:
        answer, estimate = answers[target][index], estimates[target][index]
        if answer.partial:
            return answer
        if answer.remaining is None:
            return estimate if fill_in and subjects[index].profile is None and estimate.consumed is not None else answer
        if answer.remaining == 0:
            on_gpus = (other for other, subject in zip(answers[target], subjects) if not subject.device)
            shares_reserved_gpus = not subjects[index].device and any(other.unused_reservation for other in on_gpus)
            answer = answer._replace(zero_reason=_zero_reason(answer, estimate, shares_reserved_gpus))
        if target.host:
            return answer
        hosts = [answers[host][index] if host in answers else Figures() for host in hosts_of.get(target, ())]
        after_failure = _answered_after_failure(answer, hosts, estimate)
        return answer._replace(remaining_if_host_fails=after_failure, partial=target in incomplete)

    return {target: [one(target, index) for index in range(len(subjects))] for target in answers}


def after_worst_failure(hosts: Sequence[Figures]) -> int | None:
    """What remains once the failed host's free slots are gone and its VMs of this profile have restarted elsewhere."""
    known = [
        (host.remaining, host.consumed) for host in hosts if host.remaining is not None and host.consumed is not None
    ]
    if len(known) < len(hosts):
        return None
    return max(0, sum(free for free, used in known) - max((free + used for free, used in known), default=0))


def _target(load: HostLoad) -> Target:
    return Target(load.host.ref.cluster, load.host.ref)


def _cluster(hosts: Sequence[tuple[HostLoad, Figures]], reserved: int | None) -> Figures:
    after_failure = after_worst_failure([figures for load, figures in hosts if load.host.reachable])
    total = estimate_cluster(hosts, reserved)
    return total if total.remaining is None else total._replace(remaining_if_host_fails=after_failure)


def _zero_reason(answer: Figures, estimate: Figures, shares_reserved_gpus: bool) -> str:
    """The estimate sees no reservations, so the slots that only it finds free are taken by another profile's."""
    if answer.unused_reservation or (shares_reserved_gpus and estimate.remaining_at_least):
        return "reserved"
    return estimate.zero_reason or ("full" if answer.max else "not_offered")


def _answered_after_failure(answer: Figures, hosts: Sequence[Figures], estimate: Figures) -> int | None:
    """From vCenter's host figures if they were asked for, or else from an estimate that agrees with vCenter."""
    if answer.remaining == 0:
        return 0
    if (from_hosts := after_worst_failure(hosts)) is not None:
        return min(from_hosts, answer.remaining or 0)
    agrees = (estimate.consumed, estimate.remaining) == (answer.consumed, answer.remaining)
    return estimate.remaining_if_host_fails if agrees else None
