"""Stops the VMs that cannot migrate, and starts exactly those again. Each VM's journal entry records the stop."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..._core.errors import ConnectionFailed, GpuopsError, PermissionDenied, TaskFailed, Unsupported
from ..._core.io.waiting import in_parallel, wait_until
from ..._core.text import TRUE_WORDS, listing
from ..._vcenter.host import HostState
from ..._vcenter.inventory import HostRef
from ..._vcenter.io.journal import Lease, journal_text, read_vm_entries
from ..._vcenter.io.power import NeverAsked, power_on, shut_down
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.io.vm import read_vms, read_vms_by_host
from ..._vcenter.journal import ATTRIBUTE, CONTRARY, Entry, Run, decode
from ..._vcenter.vm import Vm
from ..evacuation import POWER_OFF_KEY, has_devices, must_move, vm_row
from ..maintenance import HostStatus

PURPOSE = "evacuation"


def read_powered_off_by_vsphere(soap: Soap, vms: Iterable[Vm]) -> set[str]:
    """The MOIDs of the Supervisor's VMs that are set to be powered off when their host enters maintenance mode."""
    managed = (vm.moid for vm in vms if vm.supervisor_managed)
    found = soap.properties(vim.VirtualMachine, managed, ["config.extraConfig"], "read the Supervisor's VMs")
    return {
        key
        for key, values in found.items()
        for option in values.get("config.extraConfig", ())
        if option.key.lower() == POWER_OFF_KEY and str(option.value).strip().lower() in TRUE_WORDS
    }


def read_marked_vms(vcenter: VCenter, hosts: Sequence[HostState]) -> list[tuple[Vm, Entry]]:
    """The VMs that we stopped for these hosts, or began to stop. They may have been moved within the cluster since."""
    soap, key = vcenter.soap, vcenter.journal.key() if hosts else None
    if key is None:
        return []
    wanted = {host.moid for host in hosts}
    peers = vcenter.inventory.hosts_of(host.ref.cluster.moid for host in hosts if host.ref.cluster)
    homes = soap.properties(vim.HostSystem, [*wanted, *(peer.moid for peer in peers)], ["vm"], "list the VMs")
    home_of = {moid(vm): host for host, values in homes.items() for vm in values.get("vm", ())}
    marked = []
    for vm, values in soap.properties(vim.VirtualMachine, home_of, ["customValue"], "read the journal").items():
        # Text that is no entry is not ours, and must not keep other VMs off.
        with suppress(Unsupported):
            entry = decode(journal_text(values, key), vm)
            if entry and entry.purpose == PURPOSE and (entry.host or home_of[vm]) in wanted:
                marked.append(vm)
    vms = read_vms(soap, marked)
    entries = read_vm_entries(vcenter.journal, vms)
    return [(vm, entries[vm.moid]) for vm in vms if vm.moid in entries]


def read_moves(soap: Soap, hosts: Sequence[HostStatus], stop: Mapping[str, Sequence[Vm]]) -> list[tuple[HostRef, Vm]]:
    """The running VMs that DRS has to move off these hosts. `stop` has those that stop instead, by host MOID."""
    found = read_vms_by_host(soap, (vm for host in hosts if not host.in_maintenance for vm in host.vms))
    staying = {vm.moid for vms in stop.values() for vm in vms}
    return [
        (host.ref, vm) for host in hosts for vm in found.get(host.moid, ()) if must_move(vm) and vm.moid not in staying
    ]


def read_vms_off(vcenter: VCenter, hosts: Sequence[HostStatus]) -> list[dict[str, Any]]:
    """The VMs that are off because we took these hosts down."""
    ours = {host.moid: host for host in hosts if host.journal}
    off = [
        (entry.host or vm.host, vm)
        for vm, entry in read_marked_vms(vcenter, list(ours.values()))
        if not vm.running and entry.evidence != CONTRARY
    ]
    out = [host for host in ours.values() if host.why_out and host.evidence != CONTRARY]
    drained = [host for host in ours.values() if _is_drained(host)]
    residents = read_vms(vcenter.soap, {vm for host in (*out, *drained) for vm in host.vms})
    stopped = [vm for vm in residents if not vm.running]
    by_vsphere = read_powered_off_by_vsphere(vcenter.soap, stopped)
    # The Supervisor's VMs take no journal entry, so its stopped GPU VMs on a drained host all count.
    evacuated = {host.moid for host in drained}
    nodes = {vm.moid for vm in stopped if vm.supervisor_managed and has_devices(vm) and vm.host in evacuated}
    off += [(vm.host, vm) for vm in stopped if vm.moid in by_vsphere | nodes]
    return [vm_row(host.ref, vm) for host in ours.values() for home, vm in off if home == host.moid]


def _is_drained(host: HostStatus) -> bool:
    with suppress(Unsupported):
        return bool(host.entry and host.entry.drained)
    return False


def stop_vms(vcenter: VCenter, vms: Sequence[Vm], run: Run, timeout: int, each_poll: Callable[[], None]) -> None:
    if len(vms) > 1:
        _await_tools(vcenter.soap, vms, timeout, each_poll)
    entries = read_vm_entries(vcenter.journal, vms) if vms else {}

    def stop(vm: Vm) -> None:
        lease = Lease(vcenter.journal, vm, entries.get(vm.moid))
        lease.take(Entry(run.id, PURPOSE, run.now, host=vm.host))
        try:
            shut_down(vcenter.soap, vm, timeout, each_poll=each_poll)
        except NeverAsked:
            # If it stops later, that is its owner's doing, unless an earlier run did ask.
            if vm.moid not in entries:
                lease.clear()
            raise

    in_parallel(stop, vms)


def _await_tools(soap: Soap, vms: Sequence[Vm], timeout: int, each_poll: Callable[[], None]) -> None:
    """One guest without VMware Tools would block the evacuation, and the others would have stopped for nothing."""

    def read() -> list[str]:
        each_poll()
        return [vm.name for vm in read_vms(soap, (vm.moid for vm in vms)) if vm.running and not vm.tools_running]

    what = "VMware Tools in every VM that has to stop"
    wait_until(read, lambda names: f"it is not running in {listing(names)}" if names else None, what, timeout)


def start_vms(
    vcenter: VCenter, marked: Sequence[tuple[Vm, Entry]], timeout: int, each_poll: Callable[[], None]
) -> None:
    """One VM that cannot start does not keep the others off. It keeps its entry, so the next run tries again."""
    problems = []
    for vm, entry in marked:
        try:
            if entry.evidence != CONTRARY:
                power_on(vcenter.soap, vm, timeout, each_poll)
            Lease(vcenter.journal, vm, entry).clear()
        except ConnectionFailed:
            raise
        except GpuopsError as error:
            problems.append(error)
    if problems:
        kind = PermissionDenied if all(isinstance(error, PermissionDenied) for error in problems) else TaskFailed
        reasons = " ".join(error.message for error in problems)
        raise kind(
            f"The host is back in service, but not every VM that was shut down for it has started again. {reasons} "
            f"The next run tries again. To keep a VM off, clear its custom attribute {ATTRIBUTE}.",
            {"changed": True},
        )
