"""Reads VMs and their GPU and passthrough devices."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..._core.errors import GpuopsError
from ..._core.text import natural_key
from ..device import DeviceGroup, DirectPathDevice, pci_id
from ..inventory import unescape
from ..vm import Vm
from .sdk import moid, optional_text, vim
from .soap import Properties, Soap

AGENT_EXTENSION = "com.vmware.vim.eam"
SUPERVISOR_EXTENSION = "com.vmware.vcenter.wcp"
GROUPS_PATH = "config.deviceGroups"
TOOLS_PATH = "guest.toolsRunningStatus"
PATHS = (
    "name",
    "runtime.connectionState",
    "runtime.host",
    "runtime.powerState",
    "config.managedBy",
    "config.template",
    "config.hardware.device",
    TOOLS_PATH,
)


def read_vms(soap: Soap, moids: Iterable[str]) -> list[Vm]:
    return _in_order(_with_groups(soap, soap.properties(vim.VirtualMachine, moids, PATHS, "read the VMs")))


def survey_vms(soap: Soap, moids: Iterable[str]) -> tuple[list[Vm], dict[str, GpuopsError]]:
    """The VMs that can be read, and an error for each of the others, by its MOID."""
    found, problems = soap.survey(vim.VirtualMachine, moids, PATHS, "read the VMs")
    return _in_order(_with_groups(soap, found)), problems


def read_vms_by_host(soap: Soap, moids: Iterable[str]) -> dict[str, list[Vm]]:
    by_host: dict[str, list[Vm]] = {}
    for vm in read_vms(soap, moids):
        by_host.setdefault(vm.host or "", []).append(vm)
    return by_host


def _with_groups(soap: Soap, found: dict[str, Properties]) -> dict[str, Properties]:
    """vSphere 7 refuses this path, so it is read only for the VMs that have a member of a group."""
    grouped = [
        key
        for key, values in found.items()
        if any(group_key(device) is not None for device in values.get("config.hardware.device", ()))
    ]
    more = soap.properties(vim.VirtualMachine, grouped, [GROUPS_PATH], "read the VMs") if grouped else {}
    return {**found, **{key: {**found[key], **values} for key, values in more.items()}}


def _in_order(found: dict[str, Properties]) -> list[Vm]:
    return sorted((_vm(key, values) for key, values in found.items()), key=lambda vm: natural_key(vm.name))


def _vm(key: str, values: Properties) -> Vm:
    devices = values.get("config.hardware.device", ())
    backings = [item.backing for item in devices if isinstance(item, vim.vm.device.VirtualPCIPassthrough)]
    vgpu_backing = vim.vm.device.VirtualPCIPassthrough.VmiopBackingInfo
    functions = [item for item in devices if isinstance(item, vim.vm.device.VirtualSriovEthernetCard)]
    manager = values.get("config.managedBy")
    return Vm(
        name=unescape(values.get("name", key)),
        moid=key,
        host=values.get("runtime.host") and moid(values["runtime.host"]),
        running=values.get("runtime.powerState") == "poweredOn",
        vgpus=tuple(str(item.vgpu) for item in backings if isinstance(item, vgpu_backing)),
        pci_addresses=(
            *(_address(item) for item in backings if not isinstance(item, vgpu_backing)),
            *(_address(item.sriovBacking and item.sriovBacking.physicalFunctionBacking) for item in functions),
        ),
        agent=bool(manager and (manager.extensionKey == AGENT_EXTENSION or str(manager.type).startswith("vcls"))),
        supervisor_managed=bool(manager and manager.extensionKey == SUPERVISOR_EXTENSION),
        tools_running=tools_running(values),
        template=bool(values.get("config.template")),
        suspended=values.get("runtime.powerState") == "suspended",
        directpath=tuple(filter(None, map(directpath_device, backings))),
        connection_state=str(values.get("runtime.connectionState", "disconnected")),
        unknown_devices=tuple(filter(None, map(_unknown_device, devices))),
        device_groups=tuple(groups_by_key(values).values()),
    )


def group_key(device: Any) -> int | None:
    return int(device.deviceGroupInfo.groupInstanceKey) if device.deviceGroupInfo else None


def groups_by_key(values: Properties) -> dict[int, DeviceGroup]:
    groups = {}
    for group in getattr(values.get(GROUPS_PATH), "deviceGroup", ()):
        key = int(group.groupInstanceKey)
        own = [device for device in values.get("config.hardware.device", ()) if group_key(device) == key]
        members = tuple((int(device.deviceGroupInfo.sequenceId), pci_content(device)) for device in own)
        groups[key] = DeviceGroup(str(getattr(group, "deviceGroupName", None) or key), members)
    return groups


def pci_content(device: Any) -> str | DirectPathDevice | None:
    """A vGPU's profile, a Dynamic DirectPath IO device, or None for any other device."""
    is_vgpu = isinstance(device.backing, vim.vm.device.VirtualPCIPassthrough.VmiopBackingInfo)
    return str(device.backing.vgpu) if is_vgpu else directpath_device(device.backing)


def _unknown_device(device: Any) -> str | None:
    """A device or backing of a type that pyVmomi lacks arrives as the bare base type."""
    base = vim.vm.device.VirtualDevice
    unknown = next((part for part in (device, device.backing) if part.__class__ in (base, base.BackingInfo)), None)
    if unknown is None:
        return None
    label = device.deviceInfo.label if device.deviceInfo else f"device {device.key}"
    return f"{label} ({unknown.dynamicType or 'unknown type'})"


def directpath_device(backing: Any) -> DirectPathDevice | None:
    """None for any other backing. Of several allowed devices the first stands for all."""
    if not isinstance(backing, vim.vm.device.VirtualPCIPassthrough.DynamicBackingInfo) or not backing.allowedDevice:
        return None
    allowed = backing.allowedDevice[0]
    return DirectPathDevice(pci_id(allowed.vendorId, allowed.deviceId), optional_text(backing.customLabel))


def tools_running(values: Properties) -> bool:
    return values.get(TOOLS_PATH) in ("guestToolsRunning", "guestToolsExecutingScripts")


def _address(backing: Any) -> str | None:
    return optional_text(getattr(backing, "assignedId", None) or getattr(backing, "id", None))
