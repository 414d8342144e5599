"""The power of VMs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pyVmomi import vim, vmodl

from .. import boot_needs, drs, progress
from ..capacity import NoRoom
from ..model import SUPERVISOR_EXTENSION, Host, Vm
from ..state import datacenter_of
from .host_config import reachable
from .objects import Call, invalid_argument, invalid_state, no_permission, node_of, not_supported, reference
from .tasks import require_idle, start_task
from .vm_data import require_connected


def users_vm(call: Call, privilege: str) -> Vm:
    """The VM of the call, unless it is the Supervisor's: on those even an administrator can only read."""
    vm = call.this.value
    if vm.managed_by == SUPERVISOR_EXTENSION:
        raise no_permission(call.this.reference, privilege)
    require_connected(vm)
    return vm


def require_state(vm: Vm, *allowed: str) -> None:
    if vm.power_state not in allowed:
        text = f"The attempted operation cannot be performed in the current state ({vm.power_state})."
        raise vim.fault.InvalidPowerState(existingState=vm.power_state, msg=text)


def no_room(call: Call, vm: Vm, hosts: list[Host], error: NoRoom) -> Any:
    faults, shape = vim.fault, call.state.switches.no_room_fault
    inner = (faults.InsufficientGraphicsResourcesFault if vm.vgpus else faults.InsufficientResourcesFault)(
        msg=str(error)
    )
    nowhere = faults.NoCompatibleHost(
        host=[reference(host) for host in hosts],
        error=[inner for _host in hosts],
        msg="No host is compatible with the virtual machine.",
    )
    return {
        "plain": inner if vm.vgpus else faults.NoCompatibleHost(msg=str(error)),
        "resources": faults.InsufficientResourcesFault(msg="Insufficient resources."),
        "no_compatible_host": nowhere,
        "drs": faults.GenericDrsFault(hostFaults=[nowhere], msg="DRS cannot find a host to power on the VM."),
        "cause": faults.GenericVmConfigFault(reason="Power on failed.", faultCause=inner, msg="Power on failed."),
    }[shape]


def power_on(call: Call, preferred: Any, level: str | None = None) -> Any:
    state, vm = call.state, users_vm(call, "VirtualMachine.Interact.PowerOn")
    if vm.template:
        raise not_supported()
    require_state(vm, "poweredOff", "suspended")
    require_idle(call, vm)
    home = vm.host
    placed = (level or drs.level(home.cluster, vm)) in ("fullyAutomated", "partiallyAutomated")
    placed = placed and all(device.kind != "fixed" for device in vm.devices)
    if not placed and (reachable(home).in_maintenance or state.entering_maintenance(home)):
        raise invalid_state()
    first = call.resolve(preferred).value if preferred else home
    away = state.switches.drs_prefers_other_host
    hosts = sorted(home.cluster.hosts, key=lambda host: (host is first) == away) if placed else [home]

    def work() -> bool:
        require_state(vm, "poweredOff", "suspended")
        reason = boot_needs.unmet(vm)
        if reason:
            raise vim.fault.GenericVmConfigFault(reason=reason, msg=reason)
        try:
            state.power_on(vm, hosts)
        except NoRoom as error:
            raise no_room(call, vm, hosts, error) from error
        progress.log_event(state, vm, "DrsVmPoweredOnEvent" if placed else "VmPoweredOnEvent")
        return True

    return start_task(call, work)


def power_on_many(call: Call, references: list[Any], options: list[Any]) -> Any:
    vms = [call.resolve(it).value for it in references]
    if any(datacenter_of(vm) is not call.this.value for vm in vms):
        raise invalid_argument("vm")
    override = next((str(it.value) for it in options if it.key == "OverrideAutomationLevel"), None)

    def work() -> Any:
        result = vim.cluster.PowerOnVmResult()
        for vm in vms:
            level = drs.level(vm.host.cluster, vm) and (override or drs.level(vm.host.cluster, vm))
            if level == "manual":
                result.recommendations.append(_recommendation(call, vm))
                continue
            try:
                task = power_on(replace(call, method="PowerOnVM_Task", this=node_of(vm)), None, level)
                if level:
                    call.state.tasks[task._moId].description = "Drm.ExecuteVmPowerOnLRO"
                result.attempted.append(vim.cluster.AttemptedVmInfo(vm=reference(vm), task=task))
            except vmodl.MethodFault as fault:
                result.notAttempted.append(vim.cluster.NotAttemptedVmInfo(vm=reference(vm), fault=fault))
        return result

    return start_task(call, work)


def _recommendation(call: Call, vm: Vm) -> Any:
    action = vim.cluster.InitialPlacementAction(type="PlacementV1", target=reference(vm), targetHost=reference(vm.host))
    return vim.cluster.Recommendation(
        key=str(call.state.serial()),
        type="V1",
        time=call.state.clock.now(),
        rating=5,
        reason="powerOnVm",
        reasonText="Power On virtual machine",
        action=[action],
    )


def power_off(call: Call) -> Any:
    vm = _running_vm(call, "VirtualMachine.Interact.PowerOff")

    def work() -> bool:
        require_state(vm, "poweredOn")
        call.state.power_off(vm)
        vm.hard_stops += 1
        return True

    return start_task(call, work)


def suspend(call: Call) -> Any:
    vm = _running_vm(call, "VirtualMachine.Interact.Suspend")
    if any(device.kind != "vgpu" for device in vm.devices):
        raise not_supported()

    def work() -> bool:
        require_state(vm, "poweredOn")
        call.state.power_off(vm, suspend=True)
        return True

    return start_task(call, work)


def shut_down_guest(call: Call) -> None:
    vm = _running_vm(call, "VirtualMachine.Interact.PowerOff")
    if not vm.tools_ready:
        raise vim.fault.ToolsUnavailable(msg="Cannot complete operation because VMware Tools is not running.")
    if vm.shutdown_polls_left is None:
        vm.shutdown_polls_left = vm.shutdown_polls


def _running_vm(call: Call, privilege: str) -> Vm:
    vm = users_vm(call, privilege)
    reachable(vm.host)
    require_state(vm, "poweredOn")
    return vm
