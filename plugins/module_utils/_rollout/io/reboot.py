"""Reboots a host, and waits for the proof that it is back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from ..._core.errors import ConnectionFailed, OutcomeUnknown, TaskFailed, TimedOut
from ..._core.io.waiting import wait_until
from ..._vcenter.host import Host
from ..._vcenter.io.host import read_hosts
from ..._vcenter.io.journal import Lease, keep_all
from ..._vcenter.io.sdk import vim
from ..._vcenter.io.tasks import finish_task, start_task
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.journal import Reboot, Run
from .. import reboot
from ..maintenance import HostStatus
from .maintenance import read_status

T = TypeVar("T")

# Drivers claim their devices a little after the host reconnects.
DEVICE_TIMEOUT_SECONDS = 180


@dataclass(frozen=True)
class Rebooting:
    """One host on its way through a reboot. `record` is None where none is asked for or known."""

    vcenter: VCenter
    status: HostStatus
    record: Reboot | None
    lease: Lease
    timeout: int

    def request(self, run: Run) -> None:
        if self.lease.entry:
            self.lease.take(replace(self.lease.entry, run=run.id, reboot=self.record))
        try:
            self._send()
        except OutcomeUnknown:
            # A new plan could not distinguish a finished reboot from no reboot, so the retry is decided here.
            if not (self.record and reboot.was_accepted(self._status(), self.record)):
                try:
                    self._send()
                except OutcomeUnknown as error:
                    raise ConnectionFailed(f"{error.message} Check whether {self.status.name} is rebooting.") from None

    def await_return(self, batch: Sequence[Lease] = ()) -> None:
        if record := self.record:
            what = f"{self.status.name} to come back from its reboot"
            self._wait(self._status, lambda status: reboot.not_back(status, record), what, self.timeout, batch)

    def await_devices(self, batch: Sequence[Lease] = ()) -> None:
        def host() -> Host:
            return read_hosts(self.vcenter.soap, [self.status.ref])[0]

        what = f"the devices of {self.status.name}"
        try:
            timeout = min(self.timeout, DEVICE_TIMEOUT_SECONDS)
            self._wait(host, lambda current: reboot.device_problems(current, self.record), what, timeout, batch)
        except TimedOut as error:
            raise TaskFailed(error.message) from None

    def _send(self) -> None:
        soap, doing = self.vcenter.soap, f"reboot {self.status.name}"
        system = soap.reference(vim.HostSystem, self.status.moid)
        finish_task(soap, start_task(soap, lambda: system.RebootHost_Task(force=False), doing), doing, self.timeout)

    def _status(self) -> HostStatus:
        return read_status(self.vcenter, [self.status.ref])[0]

    def _wait(
        self, read: Callable[[], T], pending: Callable[[T], str | None], what: str, timeout: int, batch: Sequence[Lease]
    ) -> None:
        def poll() -> T:
            self.lease.keep()
            keep_all([lease for lease in batch if lease is not self.lease])
            return read()

        wait_until(poll, pending, what, timeout)


def begin_reboot(vcenter: VCenter, status: HostStatus, record: Reboot | None, timeout: int) -> Rebooting:
    """Sends nothing. Without a new `record`, it follows up the reboot that the journal knows of."""
    entry = status.entry
    known = record or (entry.reboot if entry else None)
    return Rebooting(vcenter, status, known, Lease(vcenter.journal, status.ref, entry), timeout)
