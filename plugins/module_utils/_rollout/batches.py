"""The order in which hosts go down."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .._core.text import listing
from .._vcenter.journal import Run
from .maintenance import HostStatus, check_budget, is_ours, unavailable
from .reboot import under_way


@dataclass(frozen=True)
class Rollout:
    """`leftovers` are in service but still have a journal entry. `held` need a reboot, but are not ours to touch."""

    batches: Sequence[Sequence[HostStatus]]
    interrupted: Sequence[HostStatus]
    leftovers: Sequence[HostStatus]
    held: Sequence[HostStatus]


def still_moving(hosts: Sequence[HostStatus], run: Run) -> str | None:
    """What an interrupted run started and vCenter is still carrying out."""
    busy = [host for host in hosts if is_ours(host, run) and (host.leaving or under_way(host))]
    return (
        "; ".join(f"{host.name} is {'exiting maintenance mode' if host.leaving else 'rebooting'}" for host in busy)
        or None
    )


def left_behind(hosts: Sequence[HostStatus], run: Run) -> str:
    """A sentence to append to a refusal, which would otherwise hide that hosts and their VMs are still down."""
    down = listing(host.name for host in hosts if is_ours(host, run) and host.in_maintenance)
    advice = "To finish only that work, name the same hosts in esxi_gpu_hosts."
    return f" An interrupted run left {down} in maintenance mode. {advice}" if down else ""


def plan_rollout(
    hosts: Sequence[HostStatus], peers: Sequence[HostStatus], pending: Collection[str], limit: int, run: Run
) -> Rollout:
    """`pending` holds MOIDs. Hosts that an interrupted run left out of service come first, all at once."""
    interrupted = [host for host in hosts if is_ours(host, run)]
    resumed = [host for host in interrupted if host.in_maintenance or (host.entering and host.moid in pending)]
    waiting = [host for host in hosts if host.moid in pending and host not in resumed]
    # One that was being evacuated goes on first, since its VMs may be off and its nodes cordoned.
    fresh = sorted((host for host in waiting if not host.why_out), key=lambda host: host not in interrupted)
    returning = {host.moid for host in interrupted}
    others = [host for host in peers if host.moid not in returning]

    batches = [resumed] if resumed else []
    for cluster in dict.fromkeys(host.ref.cluster for host in fresh):
        members = [host for host in fresh if host.ref.cluster == cluster]
        check_budget(members[:1], others, limit, run)
        size = limit - len(unavailable([host for host in others if cluster and host.ref.cluster == cluster], run))
        batches += [members[start : start + size] for start in range(0, len(members), size)]
    return Rollout(
        batches=batches,
        interrupted=interrupted,
        leftovers=[host for host in interrupted if host not in resumed and host not in waiting],
        held=[host for host in waiting if host.why_out],
    )
