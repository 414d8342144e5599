"""Methods that start and cancel tasks: maintenance, reboots and the power of VMs."""

from __future__ import annotations

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from pyVmomi import vim, vmodl

from .. import progress
from ..capacity import NoRoom
from ..model import Task, Vm
from .host_config import reachable
from .objects import Call, invalid_argument, invalid_state, no_permission

_VSAN_ACTIONS = ("ensureObjectAccessibility", "evacuateAllData", "noAction")


def start_task(call: Call, work: Callable[[], bool], timeout: int = 0, cancelable: bool = False) -> Any:
    state = call.state
    task = Task(f"task-{state.serial()}", call.method, call.this.value, call.login.user.name, state.clock.now())
    task.work, task.cancelable, task.polls_left = work, cancelable, state.switches.task_polls
    if timeout > 0:
        task.deadline = task.queue_time + timedelta(seconds=timeout)
    state.tasks[task.moid] = task
    if not task.polls_left:
        progress.advance_task(state, task)
    return vim.Task(task.moid)


def failed_task(call: Call, fault: Any) -> Any:
    task = start_task(call, lambda: False)
    progress.finish_task(call.state, call.state.tasks[task._moId], fault)
    return task


def cancel_task(call: Call) -> None:
    task, user = call.this.value, call.login.user
    if task.user != user.name and not user.may("Global.CancelTask"):
        raise no_permission(call.this.reference, "Global.CancelTask")
    if task.state != "running":
        raise invalid_state()
    if not task.cancelable:
        raise _not_supported()
    task.cancelled = True
    progress.finish_task(call.state, task, vmodl.fault.RequestCanceled(msg="The task was canceled by a user."))


def enter_maintenance(call: Call, timeout: int, move_stopped_vms: bool | None, spec: Any) -> Any:
    host = reachable(call.this.value)
    if host.in_maintenance or call.state.entering_maintenance(host):
        raise invalid_state()
    action = spec.vsanMode.objectAction if spec and spec.vsanMode else _VSAN_ACTIONS[0]
    if action not in _VSAN_ACTIONS:
        raise invalid_argument("maintenanceSpec.vsanMode.objectAction")
    host.vsan_mode = action
    return start_task(
        call, lambda: progress.enter_maintenance(call.state, host, bool(move_stopped_vms)), timeout, cancelable=True
    )


def exit_maintenance(call: Call, timeout: int) -> Any:
    host = reachable(call.this.value)
    if not host.in_maintenance:
        raise invalid_state()
    return start_task(call, lambda: progress.leave_maintenance(call.state, host), timeout)


def reboot(call: Call, force: bool) -> Any:
    host = reachable(call.this.value)
    if not host.reboot_supported:
        raise _not_supported()
    if not (force or host.in_maintenance):
        raise invalid_state()
    progress.start_reboot(call.state, host)
    return start_task(call, lambda: True)


def power_on(call: Call, preferred: Any) -> Any:
    vm = call.this.value
    if vm.template:
        raise _not_supported()
    _require_running(vm, False)
    automated = vm.host.cluster.drs == "fullyAutomated" and all(device.kind != "fixed" for device in vm.devices)
    if not automated and (reachable(vm.host).in_maintenance or call.state.entering_maintenance(vm.host)):
        raise invalid_state()
    first = call.resolve(preferred).value if preferred else vm.host
    hosts = sorted(vm.host.cluster.hosts, key=lambda host: host is not first) if automated else [vm.host]

    def work() -> bool:
        _require_running(vm, False)
        try:
            call.state.power_on(vm, hosts)
        except NoRoom as error:
            fault = vim.fault.InsufficientGraphicsResourcesFault if vm.vgpus else vim.fault.NoCompatibleHost
            raise fault(msg=str(error)) from error
        return True

    return start_task(call, work)


def power_off(call: Call) -> Any:
    vm = call.this.value
    reachable(vm.host)
    _require_running(vm, True)

    def work() -> bool:
        _require_running(vm, True)
        call.state.power_off(vm)
        return True

    return start_task(call, work)


def shut_down_guest(call: Call) -> None:
    vm = call.this.value
    reachable(vm.host)
    _require_running(vm, True)
    if not vm.tools_running:
        raise vim.fault.ToolsUnavailable(msg="Cannot complete operation because VMware Tools is not running.")
    if vm.shutdown_polls_left is None:
        vm.shutdown_polls_left = vm.shutdown_polls


def _require_running(vm: Vm, running: bool) -> None:
    if vm.running != running:
        text = f"The attempted operation cannot be performed in the current state ({vm.power_state})."
        raise vim.fault.InvalidPowerState(existingState=vm.power_state, msg=text)


def _not_supported() -> Any:
    return vmodl.fault.NotSupported(msg="The operation is not supported on the object.")
