"""Stops the VMs that cannot leave a host, and starts exactly those again. Each VM's own journal remembers it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._domain.errors import ConnectionFailed, GpuopsError, PermissionDenied, TaskFailed
from .._domain.host import HostState
from .._domain.journal import ATTRIBUTE, Entry
from .._domain.maintenance import Run
from .._domain.vm import Vm
from .._waiting import side_by_side
from .journal import Lease, read_vm_entries
from .power import NeverAsked, power_on, shut_down
from .vcenter import VCenter
from .vm import read_vms

PURPOSE = "evacuation"


def read_marked_vms(vcenter: VCenter, hosts: Sequence[HostState]) -> list[tuple[Vm, Entry]]:
    """The VMs on these hosts that we stopped, or began to stop."""
    vms = read_vms(vcenter.soap, (vm for host in hosts for vm in host.vms))
    entries = read_vm_entries(vcenter.journal, vms)
    return [(vm, entries[vm.moid]) for vm in vms if vm.moid in entries and entries[vm.moid].purpose == PURPOSE]


def stop_vms(vcenter: VCenter, vms: Sequence[Vm], run: Run, timeout: int, each_poll: Callable[[], None]) -> None:
    entries = read_vm_entries(vcenter.journal, vms) if vms else {}

    def stop(vm: Vm) -> None:
        lease = Lease(vcenter.journal, vm, entries.get(vm.moid))
        lease.take(Entry(run.id, PURPOSE, run.now))
        try:
            shut_down(vcenter.soap, vm, timeout, each_poll=each_poll)
        except NeverAsked:
            # If it stops later, that is its owner's doing, unless an earlier run did ask.
            if vm.moid not in entries:
                lease.clear()
            raise

    side_by_side(stop, vms)


def start_vms(
    vcenter: VCenter, marked: Sequence[tuple[Vm, Entry]], timeout: int, each_poll: Callable[[], None]
) -> None:
    """One VM that cannot start does not keep the others off. It keeps its entry, so the next run tries again."""
    problems = []
    for vm, entry in marked:
        try:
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
            f"The host is back in service, but not every VM that we stopped runs again. {reasons} "
            f"The next run tries again. To leave a VM off, empty its attribute {ATTRIBUTE}.",
            {"changed": True},
        )
