"""Keeps a pool's VMs and its hosts' loads up to date during a run, reading only what has changed."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from ..._capacity.load import HostLoad, load_hosts
from ..._core.errors import GpuopsError
from ..._vcenter.io.changes import Changes
from ..._vcenter.io.host import survey_hosts
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vm import read_vms, survey_vms
from ..._vcenter.vm import Vm


class PoolWatch:
    """The load of a host that has not changed stays the same object, so what was worked out from it still holds."""

    def __init__(self, soap: Soap, members: Sequence[Vm], loads: Sequence[HostLoad]) -> None:
        self._soap = soap
        self._members = [vm.moid for vm in members]
        self._loads = {load.host.moid: load for load in loads}
        self._vms: dict[str, Vm] = {}
        self._changes = Changes(soap, list(self._loads))
        # False until the first read, and after one that broke off.
        self._is_complete = False
        self.last_read_was_whole = True

    @property
    def members(self) -> list[Vm]:
        """Without those that were deleted meanwhile."""
        return [self._vms[key] for key in self._members if key in self._vms]

    @property
    def loads(self) -> list[HostLoad]:
        return list(self._loads.values())

    def read_all(self) -> None:
        self._vms, self._is_complete = {}, False
        self._read_members(self._members)
        self._read_loads(self._loads)
        self._is_complete = self.last_read_was_whole = True

    def read_changes(self, moved: Iterable[Vm]) -> None:
        """`moved` and their hosts are read whether or not vCenter reports them yet."""
        reported = self._changes.since_last_call() if self._is_complete else None
        if reported is None:
            self.read_all()
            return
        changed = reported.union(vm.moid for vm in moved)
        hosts = {self._vms.pop(key).host for key in changed if key in self._vms}
        try:
            hosts.update(vm.host for vm in self._read_members([key for key in self._members if key in changed]))
            self._read_loads(
                [key for key, load in self._loads.items() if key in hosts or key in changed or load.host.problem]
            )
            self.last_read_was_whole = False
        except GpuopsError:
            # One host that cannot be read is an error only if no other can be.
            self.read_all()

    def _read_members(self, moids: Collection[str]) -> list[Vm]:
        members = read_vms(self._soap, moids)
        self._vms.update((vm.moid, vm) for vm in members)
        return members

    def _read_loads(self, moids: Collection[str]) -> None:
        hosts = survey_hosts(self._soap, [self._loads[key].host.ref for key in moids], offers=True)
        tenants = [key for host in hosts for key in host.vms_that_may_use_devices]
        new, problems = survey_vms(self._soap, (key for key in tenants if key not in self._vms))
        self._vms.update((vm.moid, vm) for vm in new)
        hosts = [host.with_unread_vms(problems) for host in hosts]
        loads = load_hosts(hosts, (self._vms[key] for key in tenants if key in self._vms))
        self._loads.update((load.host.moid, load) for load in loads)
