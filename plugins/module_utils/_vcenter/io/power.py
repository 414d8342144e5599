"""Starts and stops VMs. Each function accepts a VM that is already in the wanted state."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..._core.errors import ConnectionFailed, NotFound, OutcomeUnknown, PreconditionFailed, TaskFailed, TimedOut
from ..._core.io.waiting import wait_until
from ..._core.text import listing
from ..vm import Vm
from .faults import fault_error
from .sdk import moid, vim, vmodl
from .soap import Properties, Soap
from .tasks import UNFINISHED, finish_task, start_task
from .vm import TOOLS_PATH, tools_running

POWER_PATH = "runtime.powerState"
HARD_STOP_SECONDS = 120
# A start that DRS places, as the vSphere Client's are, has a name of its own.
OTHER_TASK_NAMES = {"powerOn": ("Drm.ExecuteVmPowerOnLRO",)}

EachPoll = Callable[[], None]


class NoRoom(PreconditionFailed):
    """No host has the devices, memory or CPU to start the VM."""


class NeverAsked(TimedOut):
    """VMware Tools never ran, so no request was sent that the guest might still follow."""


def power_on(soap: Soap, vm: Vm, timeout: float, each_poll: EachPoll | None = None) -> bool:
    """Whether this task did it. DRS chooses the host, so read the VM again to learn where it runs."""
    return _reach(soap, vm, "poweredOn", "PowerOnVM_Task", "powerOn", _starting(vm), timeout, each_poll)


def suspend(soap: Soap, vm: Vm, timeout: float, each_poll: EachPoll | None = None) -> bool:
    """Whether this task did it."""
    if not _is_running(_read(soap, vm)):
        return False
    return _reach(soap, vm, "suspended", "SuspendVM_Task", "suspend", f"suspend {vm.name}", timeout, each_poll)


def shut_down(soap: Soap, vm: Vm, timeout: float, force: bool = False, each_poll: EachPoll | None = None) -> bool:
    """Returns once the VM no longer runs, and tells whether that took a hard stop.

    `timeout` covers the wait for VMware Tools and the shutdown together. Only then does `force` cut the power.
    """
    hard_stops: list[bool] = []
    shut_down_all(soap, [vm], timeout, force, lambda vm, hard: hard_stops.append(hard), each_poll)
    return any(hard_stops)


def shut_down_all(
    soap: Soap,
    vms: Sequence[Vm],
    timeout: float,
    force: bool,
    stopped: Callable[[Vm, bool], None],
    each_poll: EachPoll | None = None,
) -> None:
    """Asks the guests in order and waits for them together.

    `stopped` hears of each VM that we stopped, and whether it was a hard stop.
    """
    running = {vm.moid: vm for vm in vms}
    asked: dict[str, bool] = {}

    def poll() -> list[str]:
        if each_poll:
            each_poll()
        found = soap.properties(vim.VirtualMachine, running, [POWER_PATH, TOOLS_PATH], "read the state of the VMs")
        for key in [key for key in running if not _is_running(found.get(key, {}))]:
            gone = running.pop(key)
            if key in asked:
                stopped(gone, False)
        for key, vm in running.items():
            if not asked.get(key) and tools_running(found[key]):
                asked[key] = _ask_guest(soap, vm)
        return [_why_running(vm, asked.get(key, False), found[key]) for key, vm in running.items()]

    what = f"{listing((vm.name for vm in vms), 3)} to shut down"
    try:
        wait_until(poll, lambda reasons: listing(reasons) or None, what, timeout)
    except TimedOut as error:
        if not force:
            raise (TimedOut if asked else NeverAsked)(f"{error.message} Nothing was powered off by force.") from None
        for vm in running.values():
            doing = f"power off {vm.name}"
            _reach(soap, vm, "poweredOff", "PowerOffVM_Task", "powerOff", doing, HARD_STOP_SECONDS, each_poll)
            stopped(vm, True)


def _why_running(vm: Vm, asked: bool, values: Properties) -> str:
    if asked:
        return f"{vm.name} was asked to shut down and is still running"
    if tools_running(values):
        return f"{vm.name} does not accept the shutdown request"
    return f"{vm.name} runs without VMware Tools"


def _lacks_capacity(fault: Any) -> bool:
    """DRS wraps the reason in several ways. A host search that fails without one is how a taken device reads."""
    faults = list(_with_causes(fault))
    if any(isinstance(item, vim.fault.InsufficientResourcesFault) for item in faults):
        return True
    return all(isinstance(item, (vim.fault.NoCompatibleHost, vim.fault.GenericDrsFault)) for item in faults)


def _with_causes(fault: Any) -> Iterator[Any]:
    yield fault
    for name in ("faultCause", "error", "hostFaults"):
        nested = getattr(fault, name, None)
        for cause in nested if isinstance(nested, list) else [nested]:
            if isinstance(cause, vmodl.MethodFault):
                yield from _with_causes(cause)


def _ask_guest(soap: Soap, vm: Vm) -> bool:
    """False if it is worth asking again: Tools may have just gone, or the request may not have arrived."""

    def call() -> bool:
        try:
            soap.reference(vim.VirtualMachine, vm.moid).ShutdownGuest()
        except (vim.fault.ToolsUnavailable, vim.fault.InvalidState, vim.fault.TaskInProgress):
            return False
        return True

    try:
        if soap.write(call, _shutting_down(vm)):
            return True
        soap.accepted.discard(_shutting_down(vm))
    except OutcomeUnknown:
        soap.accepted.add(_shutting_down(vm))
    return False


def was_asked(soap: Soap, vm: Vm) -> bool:
    """Whether this task's request to shut down may have reached the guest."""
    return _shutting_down(vm) in soap.accepted


def was_started(soap: Soap, vm: Vm) -> bool:
    """Whether this task started it."""
    return _starting(vm) in soap.accepted


def _starting(vm: Vm) -> str:
    return f"start {vm.name}"


def _shutting_down(vm: Vm) -> str:
    return f"shut down {vm.name}"


def _reach(
    soap: Soap, vm: Vm, state: str, method: str, operation: str, doing: str, timeout: float, each_poll: EachPoll | None
) -> bool:
    """Whether this task did it. It follows a task that is under way, another job's or ours after a lost reply."""

    def call() -> Any:
        try:
            return getattr(soap.reference(vim.VirtualMachine, vm.moid), method)()
        except vmodl.MethodFault as fault:
            if _lacks_capacity(fault):
                raise NoRoom(fault_error(fault, doing).message) from None
            raise

    def is_reached() -> bool:
        values = _read(soap, vm, "recentTask")
        if values.get(POWER_PATH) == state:
            return True
        if task := unfinished_task(soap, vm.name, values, operation):
            _finish(soap, task, doing, timeout, each_poll)
        # A task may have ended between the two reads.
        return bool(task or (values.get("recentTask") and _read(soap, vm).get(POWER_PATH) == state))

    def attempt() -> bool:
        if is_reached():
            return False
        try:
            _finish(soap, start_task(soap, call, doing), doing, timeout, each_poll)
        except (PreconditionFailed, TaskFailed):
            # Someone else may have been quicker.
            if not is_reached():
                raise
            return False
        return True

    try:
        return attempt()
    except OutcomeUnknown as lost:
        try:
            attempt()
        except ConnectionFailed:
            raise lost from None
        return True


def _finish(soap: Soap, task: str, doing: str, timeout: float, each_poll: EachPoll | None) -> None:
    try:
        finish_task(soap, task, doing, timeout, each_poll)
    except TaskFailed as error:
        info = soap.properties(vim.Task, [task], ["info"], f"read the task to {doing}").get(task, {}).get("info")
        if info and info.error and _lacks_capacity(info.error):
            raise NoRoom(error.message) from None
        raise


def unfinished_task(soap: Soap, name: str, values: Properties, operation: str) -> str | None:
    """One among the `recentTask` of `values`, begun by a request whose reply was lost or by a job that died."""
    tasks = soap.properties(vim.Task, map(moid, values.get("recentTask", ())), ["info"], f"read {name}'s tasks")
    names = (f"VirtualMachine.{operation}", *OTHER_TASK_NAMES.get(operation, ()))
    for key, task in tasks.items():
        if task["info"].state in UNFINISHED and task["info"].descriptionId in names:
            return key
    return None


def _read(soap: Soap, vm: Vm, *paths: str) -> Properties:
    found = soap.properties(vim.VirtualMachine, [vm.moid], [POWER_PATH, *paths], f"read the state of {vm.name}")
    if vm.moid not in found:
        raise NotFound(f"The VM {vm.name} ({vm.moid}) is gone.")
    return found[vm.moid]


def _is_running(values: Properties) -> bool:
    return bool(values.get(POWER_PATH) == "poweredOn")
