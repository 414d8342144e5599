"""Who put a host into maintenance mode, and how many hosts of a cluster may be unavailable."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from .._core.errors import PreconditionFailed
from .._core.text import counted, listing
from .._core.timestamps import format_time
from .._vcenter.host import HostState
from .._vcenter.journal import PROOF, Entry, Run, decode


@dataclass(frozen=True)
class HostStatus(HostState):
    """`entering` and `leaving` are the MOIDs of maintenance tasks that are under way."""

    boot_time: datetime | None = None
    journal: str | None = None
    entering: str | None = None
    leaving: str | None = None
    last_reboot_request: datetime | None = None
    evidence: str = PROOF
    can_reboot: bool = True

    @property
    def entry(self) -> Entry | None:
        entry = decode(self.journal, self.name)
        return replace(entry, evidence=self.evidence) if entry else None

    @property
    def why_out(self) -> str | None:
        if self.in_maintenance:
            return "in maintenance mode"
        if self.entering:
            return "entering maintenance mode"
        return None if self.reachable else self.state

    @property
    def why_not_ours(self) -> str:
        """For a host that is unavailable, and that no run of ours took down."""
        return f"{self.why_out} at someone else's request" if self.in_maintenance or self.entering else self.state


def held_by_live_job(host: HostStatus, run: Run) -> bool:
    """With the purpose `maintenance`, the job has ended once the host is in maintenance mode."""
    entry = host.entry
    if entry is None or entry.run == run.id or run.take_over:
        return False
    return entry.lease_until > run.now and (entry.purpose == "rollout" or not host.in_maintenance)


def refuse_live_jobs(hosts: Sequence[HostStatus], run: Run) -> None:
    for host in hosts:
        if (entry := host.entry) and held_by_live_job(host, run):
            raise PreconditionFailed(
                f"Another job (run {entry.run}) is working on {host.name}, with a lease until "
                f"{format_time(entry.lease_until)}. Let it finish. If that job is no longer running, wait until the "
                "lease ends or set take_over."
            )


def is_ours(host: HostStatus, run: Run) -> bool:
    """A rollout never claims a host that a user put into maintenance, not even through this collection."""
    entry = host.entry
    return entry is not None and _may_finish(entry, run) and (run.take_over or entry.holds(run.now))


def _may_finish(entry: Entry, run: Run) -> bool:
    return run.purpose == "maintenance" or entry.purpose == "rollout"


def doubt(host: HostStatus, run: Run) -> str:
    """Words to append where only the lack of proof keeps a host from being ours."""
    entry = host.entry
    if entry is None or not _may_finish(entry, run) or is_ours(host, run):
        return ""
    return (
        f" (its journal names run {entry.run}, but vCenter's events do not show that this run started the "
        "maintenance; if nobody is working on the host, set take_over)"
    )


def why_foreign(host: HostStatus, run: Run) -> str:
    return f"{host.why_not_ours}{doubt(host, run)}"


def refuse_foreign_maintenance(hosts: Sequence[HostStatus], run: Run) -> None:
    for host in hosts:
        if host.in_maintenance and run.purpose == "rollout" and not is_ours(host, run):
            raise PreconditionFailed(f"{host.name} is {why_foreign(host, run)}, so this task does not touch it.")


def changes(host: HostStatus, state: str, run: Run) -> list[str]:
    return {"present": _enter_changes, "absent": _leave_changes, "released": _release_changes}[state](host, run)


def _enter_changes(host: HostStatus, run: Run) -> list[str]:
    if not is_ours(host, run) and (host.entering or (host.in_maintenance and run.purpose == "rollout")):
        raise PreconditionFailed(f"{host.name} is {why_foreign(host, run)}, so this task does not touch it.")
    if not host.in_maintenance:
        return [f"{host.name}: enter maintenance mode"]
    entry = host.entry
    if entry and entry.run != run.id and run.purpose == "rollout":
        return [f"{host.name}: take over from an interrupted run"]
    return []


def _leave_changes(host: HostStatus, run: Run) -> list[str]:
    may_take_over = run.take_over and run.purpose == "maintenance"
    if (host.in_maintenance or host.entering) and not is_ours(host, run) and not may_take_over:
        raise PreconditionFailed(
            f"{host.name} is {why_foreign(host, run)}. Someone may be working on it. To exit maintenance mode anyway, "
            "run host_maintenance with take_over: true and purpose: maintenance."
        )
    if host.in_maintenance:
        return [f"{host.name}: exit maintenance mode"]
    if host.entering:
        return [f"{host.name}: cancel entering maintenance mode"]
    return [f"{host.name}: clear the journal of an interrupted run"] if is_ours(host, run) else []


def _release_changes(host: HostStatus, run: Run) -> list[str]:
    entry = host.entry
    return [f"{host.name}: release the lease"] if entry and entry.run == run.id and entry.lease_until > run.now else []


def unavailable(peers: Sequence[HostStatus], run: Run) -> dict[str, str]:
    """Why each host that is out is out, by MOID. One that another job has just claimed counts too."""
    reasons = {
        host.moid: host.why_out or ("claimed by another job" if held_by_live_job(host, run) else None) for host in peers
    }
    return {moid: reason for moid, reason in reasons.items() if reason}


def _claimed_by_forks(peers: Sequence[HostStatus], going: Sequence[HostStatus], run: Run) -> dict[str, str]:
    """In a play over ESXi hosts, each host's task is a process of its own, and all have one run id."""
    own = {host.moid for host in going}
    return {
        host.moid: "claimed by another task of this run"
        for host in peers
        if host.moid not in own and (entry := host.entry) and entry.run == run.id and entry.lease_until > run.now
    }


def check_budget(going: Sequence[HostStatus], peers: Sequence[HostStatus], limit: int, run: Run) -> None:
    """`peers` are all hosts of the clusters concerned."""
    for cluster in dict.fromkeys(host.ref.cluster for host in going if host.ref.cluster):
        members = [host for host in peers if host.ref.cluster == cluster]
        out = {**_claimed_by_forks(members, going, run), **unavailable(members, run)}
        fresh = [host.name for host in going if host.ref.cluster == cluster and host.moid not in out]
        if fresh and len(out) + len(fresh) > limit:
            already = listing(f"{host.name} ({out[host.moid]})" for host in members if host.moid in out) or "none"
            raise PreconditionFailed(
                f"Taking down {listing(fresh)} would exceed the limit of {counted(limit, 'unavailable host')} in "
                f"cluster '{cluster.name}'. Already unavailable: {already}. Raise max_unavailable, or wait until "
                "fewer hosts are unavailable."
            )


@dataclass(frozen=True)
class Budget:
    """`going` are the hosts that a run takes down together."""

    going: Sequence[HostStatus]
    limit: int


def host_row(host: HostStatus, run: Run, brought_to: str | None = None) -> dict[str, Any]:
    """The host as it is, or as it will be once it is brought to a state."""
    if brought_to in ("present", "absent"):
        return {**host.ref.identity(), "in_maintenance": brought_to == "present", "managed": brought_to == "present"}
    managed = is_ours(host, replace(run, purpose="maintenance"))
    return {**host.ref.identity(), "in_maintenance": host.in_maintenance, "managed": managed}
