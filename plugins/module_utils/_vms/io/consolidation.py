"""Reads where one vGPU profile's VMs are and could be, and moves them with vMotion."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from ..._capacity.io.capacity import read_capacity, read_loads
from ..._capacity.load import HostLoad
from ..._capacity.rows import AUTO, Subject, Target
from ..._core.errors import OutcomeUnknown, PermissionDenied, TimedOut, Unsupported
from ..._core.io.waiting import wait_until
from ..._vcenter.io.privileges import missing_privileges
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.tasks import UNFINISHED, cancel_task, finish_task, start_task
from ..._vcenter.io.vcenter import VCenter
from ..consolidation import Move, Seat, require_still_useful, seat

PRIVILEGES = ("Resource.HotMigrate", "Resource.ColdMigrate")


def read_seats(vcenter: VCenter, subject: Subject, loads: Sequence[HostLoad], held: Mapping[str, str]) -> list[Seat]:
    targets = [Target(load.host.ref.cluster, load.host.ref) for load in loads]
    table = read_capacity(vcenter, [subject], targets, AUTO, loads)
    profile = subject.vgpu_profile or ""
    return [seat(load, profile, table[target][0], held) for load, target in zip(loads, targets)]


def require_privileges(soap: Soap, moves: Sequence[Move]) -> None:
    """One VM that may not move would leave its host partly evacuated."""
    if missing := missing_privileges(
        soap, vim.VirtualMachine, {move.vm.moid: move.vm.name for move in moves}, PRIVILEGES
    ):
        raise PermissionDenied(f"The VMs cannot move, because the user lacks {'; '.join(missing)}.")


def move_next(vcenter: VCenter, subject: Subject, left: Sequence[Move], timeout: float) -> None:
    """Makes the first of the moves that are `left` to empty a host, if live capacity still allows them all."""
    refs = list(dict.fromkeys([left[0].source, *(move.destination for move in left)]))
    require_still_useful(left, read_seats(vcenter, subject, read_loads(vcenter.soap, refs), {}))
    move_vm(vcenter.soap, left[0], timeout)


def move_vm(soap: Soap, move: Move, timeout: float) -> None:
    doing = f"move {move.vm.name} to {move.destination.name}"
    spec = vim.vm.RelocateSpec(host=soap.reference(vim.HostSystem, move.destination.moid))
    relocate = partial(soap.reference(vim.VirtualMachine, move.vm.moid).RelocateVM_Task, spec)
    try:
        task = start_task(soap, relocate, doing)
        try:
            finish_task(soap, task, doing, timeout)
        except TimedOut as error:
            try:
                cancel_task(soap, task, doing)
            except Unsupported:
                message = f"{error.message} The vMotion cannot be cancelled, and continues."
                raise TimedOut(message, {"changed": True}) from None
            if not _has_arrived(soap, move):
                raise TimedOut(f"{error.message} The move was cancelled.") from None
    except OutcomeUnknown:
        # A new plan made during a move that did start would send it a second time.
        wait_until(
            partial(_is_busy, soap, move),
            lambda busy: "a task is still running" if busy else None,
            f"vCenter to {doing}",
            timeout,
        )
        if not _has_arrived(soap, move):
            raise


def _has_arrived(soap: Soap, move: Move) -> bool:
    found = soap.properties(vim.VirtualMachine, [move.vm.moid], ["runtime.host"], f"read {move.vm.name}")
    host = found.get(move.vm.moid, {}).get("runtime.host")
    return host is not None and moid(host) == move.destination.moid


def _is_busy(soap: Soap, move: Move) -> bool:
    doing = f"read the tasks of {move.vm.name}"
    values = soap.properties(vim.VirtualMachine, [move.vm.moid], ["recentTask"], doing).get(move.vm.moid, {})
    tasks = soap.properties(vim.Task, map(moid, values.get("recentTask", ())), ["info"], doing)
    return any(task["info"].state in UNFINISHED for task in tasks.values())
