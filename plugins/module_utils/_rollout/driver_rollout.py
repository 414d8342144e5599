"""Which hosts get the driver together, and who takes them into and out of maintenance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._vcenter.journal import Run
from .driver import Installed, Request, driver_version, is_installed, is_pending
from .maintenance import HostStatus, check_budget, is_ours, refuse_live_jobs

OWN_SUFFIX = "/gpu_driver"


@dataclass(frozen=True)
class Window:
    """Hosts that are down together. With `own`, gpu_driver takes them down and brings them back, not its caller."""

    hosts: Sequence[Installed]
    own: bool


@dataclass(frozen=True)
class Windows:
    """`held` need the driver, but someone else has put them into maintenance mode."""

    in_order: Sequence[Window] = ()
    held: Sequence[Installed] = ()

    @property
    def moids(self) -> set[str]:
        return {item.ref.moid for window in self.in_order for item in window.hosts}


def own_run(run: Run) -> Run:
    """Maintenance that gpu_driver began is journaled under an id of its own, so it is never taken for the caller's."""
    return replace(run, id=run.id + OWN_SUFFIX, purpose="rollout")


def refuse_other_jobs(hosts: Sequence[HostStatus], run: Run) -> None:
    refuse_live_jobs([host for host in hosts if host.entry and host.entry.run != own_run(run).id], run)


def plan_windows(hosts: Sequence[Installed], request: Request, run: Run) -> Windows:
    """The caller's batch, then what an interrupted run left, then the hosts in service one by one."""
    batch, interrupted, fresh, held = (list[Installed]() for kind in range(4))
    any_purpose = replace(run, purpose="maintenance")
    for item in hosts:
        entry, pending = item.status.entry, is_pending(item, request)
        if entry and entry.run == run.id and item.status.in_maintenance and is_ours(item.status, any_purpose):
            batch += [item] if pending else []
        elif entry and is_ours(item.status, run) and (item.status.why_out or not pending):
            # A host that needs no driver is ours to close only if it went down for one.
            interrupted += [item] if pending or entry.run.endswith(OWN_SUFFIX) else []
        elif pending:
            (held if item.status.why_out else fresh).append(item)
    windows = [Window(batch, own=False)] if batch else []
    return Windows(windows + [Window([item], own=True) for item in (*interrupted, *fresh)], held)


def in_service(windows: Windows, request: Request) -> list[HostStatus]:
    """The hosts that are yet to be taken down."""
    hosts = [item for window in windows.in_order if window.own for item in window.hosts]
    return [item.status for item in hosts if is_pending(item, request) and not item.status.why_out]


def require_within_limit(
    windows: Windows, going: Sequence[HostStatus], peers: Sequence[HostStatus], limit: int, run: Run
) -> None:
    """Each host in `going` must fit into the limit alone, once the hosts before it are back."""
    returning = {item.ref.moid for window in windows.in_order if window.own for item in window.hosts}
    staying_out = [host for host in peers if host.moid not in returning]
    for host in going:
        check_budget([host], staying_out, limit, own_run(run))


def host_diff(windows: Windows, request: Request) -> tuple[dict[str, Any], dict[str, Any]]:
    before: dict[str, Any] = {}
    after: dict[str, Any] = {}
    for window in windows.in_order:
        for item in window.hosts:
            version, entry = driver_version(item.packages), item.status.entry
            wanted = version if is_installed(item, request) else request.version or str(request)
            before[item.ref.name] = {"driver": version, "reboot_required": is_pending(item, request)}
            after[item.ref.name] = {"driver": wanted, "reboot_required": False}
            if window.own and entry:
                before[item.ref.name]["interrupted"], after[item.ref.name]["interrupted"] = True, False
    return before, after


def warnings(hosts: Sequence[Installed], windows: Windows, request: Request) -> list[str]:
    unloaded = [item for item in hosts if item.host.driver_loaded is False and not is_pending(item, request)]
    return [
        *(f"{item.ref.name} still needs {request}: it is {item.status.why_not_ours}." for item in windows.held),
        *(f"{item.ref.name} has {request}, but has not loaded it. See the host's vmkernel.log." for item in unloaded),
    ]
