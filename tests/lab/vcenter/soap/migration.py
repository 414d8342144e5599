"""Moving a VM to another host of its cluster."""

from __future__ import annotations

from typing import Any

from pyVmomi import vim

from ..capacity import NoRoom
from ..model import Host, Vm
from ..state import State
from .host_config import reachable
from .objects import Call, invalid_argument, not_supported, reference
from .power import no_room, require_state, users_vm
from .tasks import require_idle, start_task


def migrate(call: Call, _pool: Any, host: Any, _priority: str, power_state: str | None) -> Any:
    if power_state:
        require_state(call.this.value, power_state)
    return _move(call, host)


def relocate(call: Call, spec: Any, _priority: str | None) -> Any:
    return _move(call, spec.host)


def _move(call: Call, destination: Any) -> Any:
    privilege = "Resource.HotMigrate" if call.this.value.running else "Resource.ColdMigrate"
    call.require(privilege)
    state, vm = call.state, users_vm(call, privilege)
    if vm.template:
        raise not_supported()
    target = call.resolve(destination).value if destination else vm.host
    if target.cluster is not vm.host.cluster:
        raise invalid_argument("pool")
    require_idle(call, vm)
    _check(state, vm, target)

    def work() -> bool:
        _check(state, vm, target)
        if target is vm.host:
            return True
        try:
            if vm.running:
                state.place(vm, [target])
        except NoRoom as error:
            raise no_room(call, vm, [target], error) from error
        state.move_vm(vm, target)
        state.record("vm_moved", vm)
        return True

    return start_task(call, work, cancelable=True)


def _check(state: State, vm: Vm, target: Host) -> None:
    source = reachable(vm.host or target)
    if reachable(target).in_maintenance or state.entering_maintenance(target):
        raise vim.fault.InvalidHostState(
            host=reference(target), msg="The operation is not allowed in the host's state."
        )
    if vm.running and any(device.kind != "vgpu" for device in vm.devices):
        text = "The virtual machine has a PCI passthrough device, which prevents migration."
        raise vim.fault.DisallowedMigrationDeviceAttached(
            fault=vim.fault.DeviceNotSupported(device="PCI device"), msg=text
        )
    if vm.running and vm.devices and not state.hot_migration:
        raise vim.fault.MigrationFeatureNotSupported(
            atSourceHost=True,
            failedHostName=source.name,
            failedHost=reference(source),
            msg="vGPU hot migration is not enabled.",
        )
