"""ReconfigVM_Task: PCI devices, memory and extraConfig. A spec is applied whole or not at all."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Any

from pyVmomi import vim, vmodl

from ..model import Membership, Vm, VmDevice
from .host_config import reachable
from .objects import Call, invalid_argument, not_supported
from .power import require_state, users_vm
from .tasks import require_idle, start_task
from .vm_data import Passthrough, change_version, keyed_devices

_DYNAMIC_SINCE, _GROUPS_SINCE = 17, 20
# The parts of a ConfigSpec that the lab applies, and the privilege under VirtualMachine.Config for each.
_PRIVILEGES = {
    "memoryReservationLockedToMax": "Resource",
    "memoryAllocation": "Resource",
    "extraConfig": "AdvancedConfig",
    "memoryMB": "Memory",
    "numCPUs": "CPUCount",
    "firmware": "Settings",
    "deviceGroups": "AddRemoveDevice",
}


def reconfigure(call: Call, spec: Any) -> Any:
    vm = users_vm(call, "VirtualMachine.Config.Settings")
    given = [it.name for it in spec._GetPropertyList() if getattr(spec, it.name) not in (None, [])]
    for name in given:
        if name in _PRIVILEGES:
            call.require(f"VirtualMachine.Config.{_PRIVILEGES[name]}")
        elif name not in ("deviceChange", "changeVersion"):
            raise vmodl.fault.NotImplemented(msg=f"The lab does not implement ConfigSpec.{name}.")
    for change in spec.deviceChange:
        call.require(f"VirtualMachine.Config.{'EditDevice' if change.operation == 'edit' else 'AddRemoveDevice'}")
    reachable(vm.host)
    if vm.template:
        raise not_supported()
    require_idle(call, vm)
    _edited(vm, spec)

    def work() -> bool:
        # In place, so that a test's reference to the VM stays good.
        vars(vm).update(vars(_edited(vm, spec)))
        return True

    return start_task(call, work)


def _edited(vm: Vm, spec: Any) -> Vm:
    if spec.changeVersion not in (None, change_version(vm)):
        raise vim.fault.ConcurrentAccess(msg="Cannot complete operation due to concurrent modification.")
    if spec.deviceChange or spec.memoryMB or spec.numCPUs or spec.firmware:
        require_state(vm, "poweredOff")
    edited = replace(vm, change_version=vm.change_version + 1, firmware=spec.firmware or vm.firmware)
    edited.cpu_count, edited.memory_mb = spec.numCPUs or vm.cpu_count, spec.memoryMB or vm.memory_mb
    edited.devices = _devices(vm, spec.deviceChange, _groups(vm, spec))
    _check_groups(vm, edited, spec)
    edited.extra_config = _extra_config(vm, spec.extraConfig)
    _reserve(edited, spec)
    return edited


def _reserve(vm: Vm, spec: Any) -> None:
    """Unlocking leaves the reservation at its size."""
    asked = spec.memoryAllocation.reservation if spec.memoryAllocation else None
    vm.memory_reservation_mb = vm.reserved_mb if asked is None else asked
    if spec.memoryReservationLockedToMax is not None:
        vm.memory_locked = spec.memoryReservationLockedToMax
    against_lock = vm.memory_locked and asked not in (None, vm.memory_mb)
    if (
        against_lock
        or not 0 <= vm.reserved_mb <= vm.memory_mb
        or (vm.running and vm.devices and vm.reserved_mb < vm.memory_mb)
    ):
        raise invalid_argument("spec.memoryAllocation")


def _extra_config(vm: Vm, changes: list[Any]) -> dict[str, str]:
    """Keys ignore case, and an empty value removes one."""
    options = dict(vm.extra_config)
    for change in changes:
        key = next((it for it in options if it.lower() == change.key.lower()), change.key)
        value = "" if change.value is None else change.value
        options[key] = str(value).upper() if isinstance(value, bool) else str(value)
    return {key: value for key, value in options.items() if value}


def _groups(vm: Vm, spec: Any) -> dict[int, tuple[int, str]]:
    """The lasting key and the name of each group that the VM is to have, by the key that the spec uses."""
    had = {it.group.key: it.group.name for it in vm.devices if it.group}
    if spec.deviceGroups is None:
        return {key: (key, name) for key, name in had.items()}
    free, groups = (key for key in itertools.count() if key not in had), {}
    for entry in spec.deviceGroups.deviceGroup:
        key, name = entry.groupInstanceKey, entry.deviceGroupName
        if key in groups or (key >= 0 and had.get(key) != name) or vm.hardware_version < _GROUPS_SINCE:
            raise invalid_argument("spec.deviceGroups")
        groups[key] = (key if key >= 0 else next(free), name)
    return groups


def _check_groups(vm: Vm, edited: Vm, spec: Any) -> None:
    """A group comes and goes with all its members, and a new one follows a host's templates."""

    def members(devices: list[VmDevice], key: int) -> dict[int, tuple[Any, ...]]:
        return {it.group.sequence: (it.vgpu, it.allowed) for it in devices if it.group and it.group.key == key}

    hosts = vm.host.cluster.hosts if vm.host else []
    templates = {
        group.name: {number: (it.vgpu, it.allowed) for number, it in enumerate(group.members, 1)}
        for host in hosts
        for group in host.device_groups
    }
    groups = dict(_groups(vm, spec).values())
    if any(it.group and it.group.key not in groups for it in edited.devices) or any(
        members(edited.devices, key) != (members(vm.devices, key) or templates.get(name))
        for key, name in groups.items()
    ):
        raise invalid_argument("spec.deviceGroups")


def _devices(vm: Vm, changes: list[Any], groups: dict[int, tuple[int, str]]) -> list[VmDevice]:
    devices = {key: replace(device, key=key) for key, device in keyed_devices(vm).items()}
    added: dict[int, VmDevice] = {}
    for index, change in enumerate(changes):
        key = change.device.key
        if not isinstance(change.device, Passthrough):
            raise vmodl.fault.NotImplemented(msg="The lab changes only PCI devices.")
        if change.operation == "add" and key not in added and key not in devices:
            added[key] = _device(vm, change.device.backing, index)
            if place := change.device.deviceGroupInfo:
                if place.groupInstanceKey not in groups:
                    raise _invalid_device(index)
                added[key].group = Membership(*groups[place.groupInstanceKey], place.sequenceId)
        elif change.operation == "edit" and key in devices:
            devices[key] = replace(_device(vm, change.device.backing, index), key=key)
        elif change.operation == "remove" and key in devices:
            del devices[key]
        else:
            raise _invalid_device(index)
    keyed = keyed_devices(replace(vm, devices=[*devices.values(), *added.values()]))
    return [replace(keyed[key], key=key) for key in sorted(keyed)]


def _device(vm: Vm, backing: Any, index: int) -> VmDevice:
    if isinstance(backing, Passthrough.VmiopBackingInfo) and backing.vgpu:
        return VmDevice("vgpu", vgpu=backing.vgpu)
    if isinstance(backing, Passthrough.DynamicBackingInfo) and backing.allowedDevice:
        if vm.hardware_version < _DYNAMIC_SINCE:
            raise vim.fault.DeviceUnsupportedForVmVersion(
                deviceIndex=index,
                currentVersion=f"vmx-{vm.hardware_version}",
                expectedVersion=f"vmx-{_DYNAMIC_SINCE}",
                msg="The device is not supported by the virtual machine's hardware version.",
            )
        allowed = tuple(f"{it.vendorId:04x}:{it.deviceId:04x}" for it in backing.allowedDevice)
        return VmDevice("dynamic", allowed=allowed, label=backing.customLabel or "")
    if isinstance(backing, Passthrough.DeviceBackingInfo) and vm.host:
        for device in vm.host.devices:
            if device.address == backing.id and device.passthrough_active:
                return VmDevice("fixed", allowed=(device.id,), address=device.address)
    raise _invalid_device(index)


def _invalid_device(index: int) -> Any:
    return vim.fault.InvalidDeviceSpec(
        deviceIndex=index, property="virtualDeviceSpec.device", msg=f"Invalid configuration for device '{index}'."
    )
