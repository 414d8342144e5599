"""Reads the maintenance status of hosts, and takes a host in and out. The journal is written before each act."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._domain.errors import ConnectionFailed, GpuopsError, PreconditionFailed, TimedOut
from .._domain.inventory import HostRef
from .._domain.journal import Entry
from .._domain.maintenance import Budget, HostStatus, Run, check_budget
from .._domain.text import listing
from .._domain.vm import Vm
from .._waiting import wait_until
from .host import STATE_PATHS, camel_case, host_state
from .journal import Lease, journal_text, keep_all
from .pinned_vms import read_marked_vms, start_vms, stop_vms
from .power import was_asked
from .sdk import moid, vim
from .soap import Properties
from .tasks import UNFINISHED, cancel_task, finish_task, has_failed, start_task
from .vcenter import VCenter
from .vm import read_vms

# vCenter gives up by itself this long after we would have, in case this job is dead by then.
SERVER_GRACE_SECONDS = 60
GUEST_SHUTDOWN_SECONDS = 900
GIVE_WAY_SECONDS = 15


def read_status(vcenter: VCenter, refs: Sequence[HostRef]) -> list[HostStatus]:
    soap = vcenter.soap
    paths = (*STATE_PATHS, "runtime.bootTime", "customValue", "recentTask")
    found = soap.properties(vim.HostSystem, (ref.moid for ref in refs), paths, "read the hosts")
    recent = [moid(task) for values in found.values() for task in values.get("recentTask", ())]
    tasks = soap.properties(vim.Task, recent, ["info"], "read the hosts' tasks")
    if tasks:
        # A task may have ended between the two reads. Reading the hosts last keeps it from seeming never to have run.
        found = soap.properties(vim.HostSystem, found, paths, "read the hosts")
    key = vcenter.journal.key() if any(values.get("customValue") for values in found.values()) else None
    return [_status(ref, found.get(ref.moid, {}), tasks, key) for ref in refs]


def read_peers(vcenter: VCenter, hosts: Sequence[HostStatus]) -> list[HostStatus]:
    """All hosts of the clusters that `hosts` are in."""
    return read_status(vcenter, vcenter.inventory.hosts_of(host.ref.cluster.moid for host in hosts if host.ref.cluster))


def _status(ref: HostRef, values: Properties, tasks: dict[str, Properties], key: int | None) -> HostStatus:
    infos = [info for task in values.get("recentTask", ()) if (info := tasks.get(moid(task), {}).get("info"))]

    def of_kind(description: str, states: Sequence[str]) -> list[Any]:
        return [info for info in infos if info.descriptionId == f"HostSystem.{description}" and info.state in states]

    return HostStatus(
        *host_state(ref, values),
        boot_time=values.get("runtime.bootTime"),
        journal=journal_text(values, key),
        entering=next((moid(info.task) for info in of_kind("enterMaintenanceMode", UNFINISHED)), None),
        leaving=next((moid(info.task) for info in of_kind("exitMaintenanceMode", UNFINISHED)), None),
        last_reboot_request=max((info.queueTime for info in of_kind("reboot", (*UNFINISHED, "success"))), default=None),
    )


def enter_maintenance(
    vcenter: VCenter,
    host: HostStatus,
    run: Run,
    vsan_mode: str | None,
    timeout: int,
    stop: Sequence[Vm] = (),
    entered: list[Lease] | None = None,
    budget: Budget | None = None,
) -> None:
    """Hosts that go side by side share `entered`, so that the slow ones keep the leases of the quick ones alive."""
    lease = Lease(vcenter.journal, host.ref, host.entry)
    entered = [] if entered is None else entered
    if host.in_maintenance and host.entry:
        lease.take(replace(host.entry, run=run.id))
        entered.append(lease)
        return

    def each_poll() -> None:
        lease.keep()
        keep_all(entered)

    lease.claim(Entry(run.id, run.purpose, run.now))
    task = host.entering
    try:
        if budget:
            _await_turn(vcenter, budget, run)
        stop_vms(vcenter, stop, run, min(timeout, GUEST_SHUTDOWN_SECONDS), each_poll)
        task = task or _start_entering(vcenter, host, vsan_mode, timeout)
        _finish_entering(vcenter, host, task, timeout, each_poll)
    except GpuopsError as error:
        if any(was_asked(vcenter.soap, vm) for vm in stop):
            error.result["changed"] = True
        # With the outcome unknown, the entry has to stay for whoever looks next.
        if not isinstance(error, ConnectionFailed):
            with suppress(GpuopsError):
                _withdraw(vcenter, host, lease, task, timeout)
        raise
    entered.append(lease)


def _await_turn(vcenter: VCenter, budget: Budget, run: Run) -> None:
    """Each job claims first and counts second, so of two at once at least one sees the other.

    If both do, the one with the lower id waits for the other to withdraw.
    """

    def read() -> Sequence[HostStatus]:
        return read_peers(vcenter, budget.going)

    def is_contested(peers: Sequence[HostStatus]) -> str | None:
        return "another job has to give way" if budget.outranks_rivals(peers, run) else None

    try:
        peers = wait_until(read, is_contested, "room in the cluster", GIVE_WAY_SECONDS)
    except TimedOut:
        peers = read()
    check_budget(budget.going, peers, budget.limit, run)


def _entering(host: HostStatus) -> str:
    return f"put {host.name} into maintenance mode"


def _start_entering(vcenter: VCenter, host: HostStatus, vsan_mode: str | None, timeout: int) -> str:
    spec = None
    if vsan_mode:
        spec = vim.host.MaintenanceSpec(vsanMode=vim.vsan.host.DecommissionMode(objectAction=camel_case(vsan_mode)))
    system = vcenter.soap.reference(vim.HostSystem, host.moid)
    return start_task(
        vcenter.soap,
        lambda: system.EnterMaintenanceMode_Task(timeout + SERVER_GRACE_SECONDS, False, spec),
        _entering(host),
    )


def _finish_entering(
    vcenter: VCenter, host: HostStatus, task: str, timeout: int, each_poll: Callable[[], None]
) -> None:
    soap, doing = vcenter.soap, _entering(host)
    try:
        finish_task(soap, task, doing, timeout, each_poll)
    except TimedOut as error:
        cancel_task(soap, task, doing)
        (after,) = read_status(vcenter, [host.ref])
        if not after.in_maintenance:
            running = listing(vm.name for vm in read_vms(soap, after.vms) if vm.running)
            cause = f"Still running there: {running}." if running else "No VM runs there; check vSAN's resync."
            raise TimedOut(f"{error.message} The task was cancelled, and the host stays in service. {cause}") from None


def _withdraw(vcenter: VCenter, host: HostStatus, lease: Lease, task: str | None, timeout: int) -> None:
    if task and not has_failed(vcenter.soap, task, _entering(host)):
        # Our request may yet take the host out, and without the entry no run would bring it back.
        lease.give_up()
        return
    (after,) = read_status(vcenter, [host.ref])
    marked = read_marked_vms(vcenter, [after])
    if after.why_out:
        # Our request failed, so the host is out by someone else's doing. Only VMs to start are a reason to keep it.
        if after.reachable and not marked:
            lease.clear()
        return
    start_vms(vcenter, [(vm, entry) for vm, entry in marked if not vm.running], timeout, lease.keep)
    # A guest that was asked to shut down may yet do so. The entries stay, so that the next run starts it.
    if any(vm.running for vm, entry in marked):
        lease.give_up()
    else:
        lease.clear()


def leave_maintenance(vcenter: VCenter, host: HostStatus, run: Run, timeout: int) -> None:
    soap, doing = vcenter.soap, f"take {host.name} out of maintenance mode"
    lease = Lease(vcenter.journal, host.ref, host.entry)
    if host.entry and host.entry.run != run.id:
        lease.take(replace(host.entry, run=run.id))
    if host.entering:
        cancel_task(soap, host.entering, _entering(host))
        (host,) = read_status(vcenter, [host.ref])
    if host.in_maintenance:
        system = soap.reference(vim.HostSystem, host.moid)
        try:
            task = host.leaving or start_task(soap, lambda: system.ExitMaintenanceMode_Task(timeout), doing)
            finish_task(soap, task, doing, timeout, lease.keep)
        except PreconditionFailed:
            if read_status(vcenter, [host.ref])[0].in_maintenance:
                raise
    if lease.entry:
        start_vms(vcenter, read_marked_vms(vcenter, [host]), timeout, lease.keep)
    lease.clear()


def release_lease(vcenter: VCenter, host: HostStatus) -> None:
    Lease(vcenter.journal, host.ref, host.entry).give_up()
