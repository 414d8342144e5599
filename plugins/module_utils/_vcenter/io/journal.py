"""Keeps the journal in a custom attribute, and a run's lease alive."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._core.errors import GpuopsError, OutcomeUnknown, PreconditionFailed, TaskFailed
from ..._core.io.waiting import Interval, wait_for_concurrent_writes
from ..inventory import HostRef
from ..journal import ATTRIBUTE, LEASE, PROOF, Entry, Event, decode, encode, last_return, weigh
from ..vm import Vm
from .sdk import moid, vim
from .soap import Properties, Soap

RENEWALS_IN_A_LEASE = 5
WRITE_ATTEMPTS = 3
CLAIM_SECONDS = 1
ENTERING_EVENT = "EnteringMaintenanceModeEvent"
HOST_EVENTS = (ENTERING_EVENT, "ExitMaintenanceModeEvent")
VM_EVENTS = ("VmPoweredOnEvent", "DrsVmPoweredOnEvent")


class Journal:
    def __init__(self, soap: Soap) -> None:
        self.soap = soap
        self._lock = threading.Lock()
        # Hosts that go in parallel queue here, so that a job never competes with itself for vCenter's lock.
        self.turn = threading.Lock()
        self._key: int | None = None
        self._evidence: dict[tuple[str, str], str] = {}

    def key(self) -> int | None:
        """The attribute's number, or None while nobody has defined it."""
        if self._key is None:
            self._key = next((key for key, name in self.definitions().items() if name == ATTRIBUTE), None)
        return self._key

    def definitions(self) -> dict[int, str]:
        """The names of all custom attributes, by their numbers."""
        manager = moid(self.soap.content.customFieldsManager)
        found = self.soap.properties(vim.CustomFieldsManager, [manager], ["field"], "read the custom attributes")
        return {int(field.key): str(field.name) for field in found[manager].get("field", ())}

    def read(self, kind: Any, identifier: str, name: str) -> str | None:
        found = self.soap.properties(kind, [identifier], ["customValue"], f"read the journal of {name}")
        return journal_text(found.get(identifier, {}), self.key())

    def write(self, kind: Any, identifier: str, name: str, text: str) -> None:
        """An empty text clears the entry. It is safe to resend, and reading it back shows most races."""
        key, entity = self._define(), self.soap.reference(kind, identifier)
        manager = self.soap.content.customFieldsManager
        self.note(lambda: manager.SetField(entity, key, text), f"write the journal of {name}")
        if (self.read(kind, identifier, name) or "") != text:
            raise TaskFailed(
                f"The attribute {ATTRIBUTE} of {name} does not read back as written. "
                f"Check whether another job is working on {name}."
            )

    def events(self, kind: Any, identifier: str, name: str) -> list[Event]:
        spec = vim.event.EventFilterSpec(
            entity=vim.event.EventFilterSpec.ByEntity(entity=self.soap.reference(kind, identifier), recursion="self"),
            eventTypeId=list(HOST_EVENTS if kind is vim.HostSystem else VM_EVENTS),
            disableFullMessage=True,
        )
        found = self.soap.read(lambda: self.soap.content.eventManager.QueryEvents(spec), f"read the events of {name}")
        return [Event(int(item.key), item.createdTime, item._wsdlName != ENTERING_EVENT) for item in found]

    def with_evidence(self, kind: Any, identifier: str, name: str, entry: Entry) -> Entry:
        """For a host that is out or a VM that is off. A wait asks the event database once for each renewal."""
        known = (identifier, encode(entry))
        if known not in self._evidence:
            self._evidence[known] = weigh(entry, self.events(kind, identifier, name))
        return replace(entry, evidence=self._evidence[known])

    def note(self, call: Callable[[], object], doing: str) -> Any:
        """A write that is safe to resend, and is no change to users."""
        for attempts_left in reversed(range(WRITE_ATTEMPTS)):
            try:
                answer = self.soap.write(call, doing)
            except OutcomeUnknown:
                if not attempts_left:
                    raise
            else:
                self.soap.accepted.discard(doing)
                return answer
        return None

    def _define(self) -> int:
        with self._lock:
            if self.key() is None:
                manager = self.soap.content.customFieldsManager
                # Another job may define it at the same moment. Without a type it serves hosts and VMs alike.
                with suppress(PreconditionFailed):
                    self.note(lambda: manager.AddCustomFieldDef(ATTRIBUTE), f"define the attribute {ATTRIBUTE}")
            key = self.key()
        if key is None:
            raise TaskFailed(f"vCenter accepted the custom attribute {ATTRIBUTE}, but does not list it.")
        return key


def journal_text(values: Properties, key: int | None) -> str | None:
    return next((str(item.value) for item in values.get("customValue", ()) if item.key == key and item.value), None)


def read_vm_entries(journal: Journal, vms: Sequence[Vm]) -> dict[str, Entry]:
    """By MOID, for the VMs that have one."""
    key = journal.key()
    if key is None:
        return {}
    found = journal.soap.properties(vim.VirtualMachine, (vm.moid for vm in vms), ["customValue"], "read the journal")
    return {
        vm.moid: entry if vm.running else journal.with_evidence(vim.VirtualMachine, vm.moid, vm.name, entry)
        for vm in vms
        if (entry := decode(journal_text(found.get(vm.moid, {}), key), vm.name))
    }


class Lease:
    """A run's hold on one host or VM. Each write first makes sure that no other job has taken it since `seen`."""

    def __init__(self, journal: Journal, owner: HostRef | Vm, seen: Entry | None) -> None:
        self._journal = journal
        self._owner = owner
        self._kind = vim.VirtualMachine if isinstance(owner, Vm) else vim.HostSystem
        self._lock = threading.Lock()
        self._renewal = Interval(LEASE.total_seconds() / RENEWALS_IN_A_LEASE)
        self.entry = seen

    def take(self, entry: Entry) -> None:
        """A new entry, and one that is taken over without proof, is tied to the present window."""
        is_taken_over = self.entry is not None and self.entry.run != entry.run
        if entry.window is None or (is_taken_over and entry.evidence != PROOF):
            events = self._journal.events(self._kind, self._owner.moid, self._owner.name)
            entry = replace(entry, window=last_return(events), evidence=PROOF)
        self._store(replace(entry, lease_until=self._journal.soap.now().replace(microsecond=0) + LEASE))

    def claim(self, entry: Entry) -> None:
        """Claims a VM without the lock, for which the user may lack the privilege.

        If two jobs write at once, the later write stays. After the pause, the other job reads that and stops.
        """
        is_new = self.entry is None or self.entry.run != entry.run
        self.take(entry)
        if is_new:
            wait_for_concurrent_writes(CLAIM_SECONDS)
            self.require_ours(must_exist=True)

    def keep(self) -> None:
        with self._lock:
            if self.entry and self._renewal.is_due():
                self.take(self.entry)

    def give_up(self) -> None:
        if self.entry:
            self._store(replace(self.entry, lease_until=self._journal.soap.now().replace(microsecond=0)))

    def clear(self) -> None:
        if self.entry:
            self._store(None)

    def _store(self, entry: Entry | None) -> None:
        self.require_ours(must_exist=entry is not None)
        self._journal.write(self._kind, self._owner.moid, self._owner.name, encode(entry) if entry else "")
        self.entry = entry

    def require_ours(self, must_exist: bool) -> None:
        owner = self._owner
        current = decode(self._journal.read(self._kind, owner.moid, owner.name), owner.name)
        if current and (self.entry is None or current.run != self.entry.run):
            raise PreconditionFailed(f"Another job (run {current.run}) has taken {owner.name}, so this job stops.")
        if must_exist and self.entry and not current:
            raise PreconditionFailed(f"Someone has cleared the journal of {owner.name}, so this job stops.")


def keep_all(leases: Sequence[Lease]) -> None:
    """For hosts that only wait for the rest of their batch. Trouble with one of them shows at its own next step."""
    for lease in list(leases):
        with suppress(GpuopsError):
            lease.keep()
