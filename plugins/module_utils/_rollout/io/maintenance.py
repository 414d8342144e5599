"""Reads the maintenance status of hosts, and takes a host in and out. The journal is written before each act."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Protocol

from ..._core.errors import ConnectionFailed, GpuopsError, OutcomeUnknown, PreconditionFailed, TimedOut, Unsupported
from ..._core.io.waiting import Transient, back_off
from ..._core.text import listing
from ..._hosts.io.vgpu_migration import read_migration
from ..._vcenter.inventory import HostRef
from ..._vcenter.io.host import STATE_PATHS, host_state
from ..._vcenter.io.journal import Lease, journal_text, keep_all
from ..._vcenter.io.lock import exclusively
from ..._vcenter.io.power import was_asked, was_started
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Properties
from ..._vcenter.io.tasks import UNFINISHED, cancel_task, finish_task, has_failed, start_task
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.io.vm import read_vms
from ..._vcenter.journal import ATTRIBUTE, Entry, Run
from ..._vcenter.vm import Vm
from ..evacuation import admission_note, must_move
from ..maintenance import Budget, HostStatus, check_budget
from .pinned_vms import read_marked_vms, read_vms_off, start_vms, stop_vms
from .resync import await_vsan, maintenance_spec

# vCenter gives up by itself this long after we would have, in case this job is dead by then.
SERVER_GRACE_SECONDS = 60
GUEST_SHUTDOWN_SECONDS = 900
# How long the undoing of a drain waits for a cluster that has stopped answering.
OUTAGE_SECONDS = 120
# A host that has just booted refuses to leave maintenance mode until its services are up.
LEAVE_PAUSES_SECONDS = (2, 5, 15, 40, 60)


class Nodes(Protocol):
    """The Kubernetes nodes among VMs. The package `_drain` has the one implementation."""

    def clusters_of(self, vms: Sequence[Vm]) -> set[str]:
        """The journal's tags for the clusters that any of these VMs is a node of."""

    def take_out(self, host: HostRef, vms: Sequence[Vm], timeout: int, each_poll: Callable[[], None]) -> None:
        """Drains the nodes, and stops those that only a Supervisor can stop."""

    def bring_back(
        self,
        host: HostRef,
        tags: Collection[str],
        off: Collection[str],
        timeout: int,
        each_poll: Callable[[], None],
        failed: Collection[str] = (),
    ) -> None:
        """`off` are the MOIDs of the VMs that are known to have stopped, and `failed` those that did not start."""


def clusters_unknown(host: HostRef) -> PreconditionFailed:
    return PreconditionFailed(
        f"{host.name} is in service, but its drained Kubernetes nodes cannot be uncordoned, because this task has no "
        "connection to their cluster. Run the role esxi_gpu with the site file that declares the cluster, or run "
        "host_maintenance with state: absent and kubernetes_clusters. If the cluster no longer exists, clear the "
        f"host's custom attribute {ATTRIBUTE}."
    )


def read_status(vcenter: VCenter, refs: Sequence[HostRef]) -> list[HostStatus]:
    soap = vcenter.soap
    paths = (*STATE_PATHS, "runtime.bootTime", "capability.rebootSupported", "customValue", "recentTask")
    found = soap.properties(vim.HostSystem, (ref.moid for ref in refs), paths, "read the hosts")
    recent = [moid(task) for values in found.values() for task in values.get("recentTask", ())]
    tasks = soap.properties(vim.Task, recent, ["info"], "read the hosts' tasks")
    if tasks:
        # A task may have ended between the two reads. Reading the hosts last keeps it from seeming never to have run.
        found = soap.properties(vim.HostSystem, found, paths, "read the hosts")
    key = vcenter.journal.key() if any(values.get("customValue") for values in found.values()) else None
    return [_with_evidence(vcenter, _status(ref, found.get(ref.moid, {}), tasks, key)) for ref in refs]


def _with_evidence(vcenter: VCenter, host: HostStatus) -> HostStatus:
    try:
        entry = host.entry if host.why_out else None
    except Unsupported:
        # Whoever needs the entry raises this again.
        return host
    if entry is None:
        return host
    return replace(host, evidence=vcenter.journal.with_evidence(vim.HostSystem, host.moid, host.name, entry).evidence)


@contextmanager
def naming_vms_off(vcenter: VCenter, refs: Sequence[HostRef]) -> Iterator[None]:
    """Adds the VMs that are still off to any failure. `vms_off` is null if vCenter cannot be asked."""
    try:
        yield
    except GpuopsError as error:
        if "vms_off" not in error.result:
            error.result["vms_off"], drained = None, ""
            with suppress(GpuopsError):
                if not isinstance(error, (Transient, OutcomeUnknown)):
                    hosts = read_status(vcenter, refs)
                    error.result["vms_off"] = read_vms_off(vcenter, hosts)
                    drained = listing(host.name for host in hosts if host.entry and host.entry.drained)
            if off := ", ".join(f"{row['name']} ({row['host']})" for row in error.result["vms_off"] or ()):
                error.message += f" Still off: {off}."
            if drained:
                error.message += (
                    f" The Kubernetes nodes of {drained} may stay cordoned, and their cluster paused, until you run "
                    "this again."
                )
        raise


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
        can_reboot=values.get("capability.rebootSupported") is not False,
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
    nodes: Nodes | None = None,
) -> None:
    """Hosts that go in parallel share `entered`, so that the slow ones keep the leases of the quick ones alive."""
    lease = Lease(vcenter.journal, host.ref, host.entry)
    entered = [] if entered is None else entered
    if host.in_maintenance and host.entry:
        lease.take(replace(host.entry, run=run.id))
        entered.append(lease)
        return

    def each_poll() -> None:
        lease.keep()
        keep_all(entered)

    if not host.entering and await_vsan(vcenter.soap, host.ref, vsan_mode, timeout, lambda: keep_all(entered)):
        _require_as_planned(vcenter, host, stop)
    drained = host.entry.drained if host.entry else ()
    _claim(vcenter, lease, Entry(run.id, run.purpose, run.now, drained=drained), run, budget)
    task, is_draining = host.entering, False
    try:
        if nodes and lease.entry and (tags := nodes.clusters_of(stop)):
            lease.take(replace(lease.entry, drained=tuple(sorted({*lease.entry.drained, *tags}))))
            is_draining = True
            nodes.take_out(host.ref, stop, timeout, each_poll)
            is_draining = False
        ours = [vm for vm in stop if not vm.supervisor_managed]
        stop_vms(vcenter, ours, run, min(timeout, GUEST_SHUTDOWN_SECONDS), each_poll)
        task = task or _start_entering(vcenter, host, vsan_mode, timeout)
        _finish_entering(vcenter, host, task, timeout, each_poll)
    except GpuopsError as error:
        if any(was_asked(vcenter.soap, vm) for vm in stop):
            error.result["changed"] = True
        # With the outcome unknown, the entry has to stay for whoever looks next.
        is_cut_off = isinstance(error, ConnectionFailed)
        # A drain is undone by its marks, so that is safe in any case.
        if is_draining or not is_cut_off:
            with suppress(GpuopsError):
                _withdraw(vcenter, host, lease, task, min(timeout, OUTAGE_SECONDS) if is_cut_off else timeout, nodes)
        raise
    entered.append(lease)


def _require_as_planned(vcenter: VCenter, host: HostStatus, stop: Sequence[Vm]) -> None:
    """A resync can take an hour, in which people go on working."""
    (now,) = read_status(vcenter, [host.ref])
    running = {vm.moid: vm for vm in read_vms(vcenter.soap, now.vms if stop else ()) if must_move(vm)}
    planned = {vm.moid for vm in stop}
    changes = [
        *([f"it is now {now.why_out}"] if now.why_out and not host.why_out else []),
        *(f"{vm.name} no longer runs there" for vm in stop if vm.moid not in running),
        *(f"{vm.name} now runs there" for key, vm in running.items() if vm.pci_addresses and key not in planned),
    ]
    if changes:
        raise PreconditionFailed(
            f"{host.name} changed during the wait for vSAN, so this task does not put it into maintenance mode: "
            f"{listing(changes)}. Run this again."
        )


def read_outages(vcenter: VCenter, host: HostStatus, stop: Sequence[Vm]) -> list[Vm]:
    """After a failure to enter, those of `stop` that did go down, as they are now."""
    soap = vcenter.soap
    return [
        vm
        for vm in read_vms(soap, (vm.moid for vm in stop))
        if (
            not vm.running or _entering(host) in soap.accepted
            if vm.supervisor_managed
            else was_asked(soap, vm) and (not vm.running or was_started(soap, vm))
        )
    ]


def _claim(vcenter: VCenter, lease: Lease, entry: Entry, run: Run, budget: Budget | None) -> None:
    """Counts the unavailable hosts and claims this one under one lock, so that no concurrent job misses the claim."""
    found = lease.entry

    def count_and_claim() -> None:
        if budget:
            check_budget(budget.going, read_peers(vcenter, budget.going), budget.limit, run)
        lease.take(entry)

    try:
        exclusively(vcenter.journal, count_and_claim, run.take_over)
    except GpuopsError:
        if lease.entry is not found:
            with suppress(GpuopsError):
                (lease.give_up if found else lease.clear)()
        raise


def _entering(host: HostStatus) -> str:
    return f"put {host.name} into maintenance mode"


def _start_entering(vcenter: VCenter, host: HostStatus, vsan_mode: str | None, timeout: int) -> str:
    spec = maintenance_spec(vsan_mode) if vsan_mode else None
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
            cause = _why_stalled(vcenter, after)
            raise TimedOut(f"{error.message} The task was cancelled, and the host stays in service. {cause}") from None


def _why_stalled(vcenter: VCenter, host: HostStatus) -> str:
    running = listing(vm.name for vm in read_vms(vcenter.soap, host.vms) if vm.running)
    if not running:
        return "No VM runs on the host, so check whether vSAN is resynchronising."
    migrations = read_migration(vcenter.soap, [host.ref.cluster.moid] if host.ref.cluster else [])
    note = admission_note(host.ref, next(iter(migrations.values()), None))
    return f"Still running there: {running}. {note or ''}".rstrip()


def _withdraw(
    vcenter: VCenter, host: HostStatus, lease: Lease, task: str | None, timeout: int, nodes: Nodes | None
) -> None:
    if task and not has_failed(vcenter.soap, task, _entering(host)):
        # Our request may yet take the host out, and without the entry no run would bring it back.
        lease.give_up()
        return
    (after,) = read_status(vcenter, [host.ref])
    marked = read_marked_vms(vcenter, [after])
    if after.why_out:
        # Our request failed, so the host is out by someone else's doing. Only VMs or nodes to return keep the entry.
        if after.reachable and not marked and not (lease.entry and lease.entry.drained):
            lease.clear()
        return
    off = _vms_off(vcenter, after)
    _restart(vcenter, after, lease, [(vm, entry) for vm, entry in marked if not vm.running], off, timeout, nodes)
    # A guest that was asked to shut down may yet do so. The entries stay, so that the next run starts it.
    if any(vm.running for vm, entry in marked):
        lease.give_up()
    else:
        lease.clear()


def leave_maintenance(vcenter: VCenter, host: HostStatus, run: Run, timeout: int, nodes: Nodes | None = None) -> None:
    lease = Lease(vcenter.journal, host.ref, host.entry)
    if host.entry and host.entry.run != run.id:
        lease.take(replace(host.entry, run=run.id))
    if host.entering:
        cancel_task(vcenter.soap, host.entering, _entering(host))
        (host,) = read_status(vcenter, [host.ref])
    off = _vms_off(vcenter, host)
    if host.in_maintenance:
        _leave(vcenter, host, lease, timeout)
    if lease.entry:
        _restart(vcenter, host, lease, read_marked_vms(vcenter, [host]), off, timeout, nodes)
    lease.clear()


def _vms_off(vcenter: VCenter, host: HostStatus) -> set[str]:
    is_drained = host.entry and host.entry.drained
    return {vm.moid for vm in read_vms(vcenter.soap, host.vms) if not vm.running} if is_drained else set()


def _restart(
    vcenter: VCenter,
    host: HostStatus,
    lease: Lease,
    marked: Sequence[tuple[Vm, Entry]],
    off: Collection[str],
    timeout: int,
    nodes: Nodes | None,
) -> None:
    """The host's entry stays until its nodes are back, so that it still counts as unavailable to every other job."""
    tags = lease.entry.drained if lease.entry else ()
    try:
        start_vms(vcenter, marked, timeout, lease.keep)
    except GpuopsError as error:
        # One VM that cannot start must not keep the other nodes off and their cluster paused.
        if tags and nodes and not isinstance(error, ConnectionFailed):
            with suppress(GpuopsError):
                failed = {vm.moid for vm in read_vms(vcenter.soap, (vm.moid for vm, entry in marked)) if not vm.running}
                nodes.bring_back(host.ref, tags, off, timeout, lease.keep, failed)
        raise
    if tags:
        if nodes is None:
            raise clusters_unknown(host.ref)
        nodes.bring_back(host.ref, tags, off, timeout, lease.keep)


def _leave(vcenter: VCenter, host: HostStatus, lease: Lease, timeout: int) -> None:
    soap, doing = vcenter.soap, f"take {host.name} out of maintenance mode"
    system, pauses = soap.reference(vim.HostSystem, host.moid), list(LEAVE_PAUSES_SECONDS)
    while host.in_maintenance:
        try:
            task = host.leaving or start_task(soap, lambda: system.ExitMaintenanceMode_Task(timeout), doing)
            finish_task(soap, task, doing, timeout, lease.keep)
        except PreconditionFailed:
            if pauses:
                back_off(pauses[0])
            lease.require_ours(must_exist=True)
            lease.keep()
            (host,) = read_status(vcenter, [host.ref])
            if host.in_maintenance and not pauses:
                raise
            del pauses[:1]
        else:
            return


def release_lease(vcenter: VCenter, host: HostStatus) -> None:
    Lease(vcenter.journal, host.ref, host.entry).give_up()
