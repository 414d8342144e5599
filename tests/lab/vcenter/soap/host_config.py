"""Methods that read and change a host's passthrough and graphics settings."""

from __future__ import annotations

from typing import Any

from pyVmomi import vim, vmodl

from .. import devices
from ..model import Host, PciDevice
from ..switches import Switches
from . import host_data, vm_data
from .objects import Call, invalid_argument

_GRAPHICS_TYPES = ("shared", "sharedDirect")


def reachable(host: Host) -> Host:
    if host.connection_state == "disconnected":
        raise vmodl.fault.HostNotConnected(msg="Unable to communicate with the remote host, since it is disconnected.")
    if not host.reachable:
        raise vmodl.fault.HostCommunication(msg="An error occurred while communicating with the remote host.")
    return host


def update_passthrough(call: Call, configs: list[Any]) -> None:
    host, switches = reachable(call.this.value), call.state.switches
    wanted = {_checked_device(host, config, switches): config for config in configs}
    touched = {}
    if not switches.unlisted_devices_kept:
        for device in host.devices:
            if device not in wanted and not device.physical_function:
                device.passthrough_enabled, touched[device] = False, None
    for device, config in wanted.items():
        followers = devices.siblings(host, device) if switches.siblings_toggle_together else []
        for function in (device, *(it for it in followers if it not in wanted)):
            function.passthrough_enabled, touched[function] = config.passthruEnabled, config.applyNow
        if isinstance(config, vim.host.SriovConfig):
            device.virtual_functions_requested = config.numVirtualFunction if config.sriovEnabled else 0
        if config.hardwareLabel is not None or not switches.omitted_label_kept:
            device.label = config.hardwareLabel or ""
    for device, apply_now in touched.items():
        if apply_now is not False and _can_rebind(host, device):
            devices.activate_passthrough(host, device)


def _can_rebind(host: Host, device: PciDevice) -> bool:
    return host.live_passthrough and not devices.in_use(host, device)


def _checked_device(host: Host, config: Any, switches: Switches) -> PciDevice:
    try:
        device = host.device(config.id)
    except LookupError:
        raise _config_fault(f"No device {config.id}") from None
    functions = device.virtual_functions_requested
    if isinstance(config, vim.host.SriovConfig):
        functions = config.numVirtualFunction if config.sriovEnabled else 0
        if config.sriovEnabled and not 0 < functions <= device.card.max_virtual_functions:
            raise _config_fault(f"Device {config.id} supports {device.card.max_virtual_functions} virtual functions")
    if config.passthruEnabled and not device.passthrough_capable:
        raise _config_fault(f"Device {config.id} is not capable of passthrough")
    if config.passthruEnabled and functions and switches.passthrough_excludes_sriov:
        raise _config_fault(f"Device {config.id} cannot have both passthrough and SR-IOV")
    changes = (config.passthruEnabled, functions) != (device.passthrough_active, device.virtual_functions)
    if config.applyNow and changes and switches.apply_now_faults and not _can_rebind(host, device):
        raise _config_fault(f"Device {config.id} is busy")
    return device


def _config_fault(text: str) -> Any:
    return vim.fault.PlatformConfigFault(text=text, msg=f"An error occurred during host configuration: {text}")


def refresh_passthrough(call: Call) -> None:
    reachable(call.this.value)


def update_graphics(call: Call, config: Any) -> None:
    host, switches = reachable(call.this.value), call.state.switches
    _check_graphics(host, config)
    host.default_graphics_type = config.hostDefaultGraphicsType
    host.assignment_policy = config.sharedPassthruAssignmentPolicy
    entries = {entry.deviceId: entry for entry in config.deviceType}
    for gpu in host.gpus:
        if gpu.address in entries:
            gpu.graphics_type = entries[gpu.address].graphicsType
            gpu.vgpu_mode = entries[gpu.address].vgpuMode or gpu.vgpu_mode
        elif not switches.unlisted_graphics_devices_kept:
            gpu.graphics_type = None
    if host.live_graphics and not switches.graphics_needs_refresh:
        devices.activate_idle_gpus(host)


def _check_graphics(host: Host, config: Any) -> None:
    if config.hostDefaultGraphicsType not in _GRAPHICS_TYPES:
        raise invalid_argument("config.hostDefaultGraphicsType")
    if config.sharedPassthruAssignmentPolicy not in ("performance", "consolidation"):
        raise invalid_argument("config.sharedPassthruAssignmentPolicy")
    gpus = {gpu.address: gpu for gpu in host.gpus}
    for entry in config.deviceType:
        if entry.deviceId not in gpus:
            raise invalid_argument("config.deviceType.deviceId")
        if entry.graphicsType not in _GRAPHICS_TYPES:
            raise invalid_argument("config.deviceType.graphicsType")
        mixes = gpus[entry.deviceId].card.mixes_sizes and host_data.has_vgpu_modes(host)
        if entry.vgpuMode not in (None, "sameSize") and not (entry.vgpuMode == "mixedSize" and mixes):
            raise invalid_argument("config.deviceType.vgpuMode")


def refresh_graphics(call: Call) -> None:
    host = reachable(call.this.value)
    if host.live_graphics:
        devices.activate_idle_gpus(host)


def restart_service(call: Call, service: str) -> None:
    host = reachable(call.this.value)
    if service != "xorg":
        raise vim.fault.NotFound(msg="The object or item referred to could not be found.")
    if host.live_graphics or call.state.switches.xorg_restart_applies_graphics:
        devices.activate_idle_gpus(host)


def query_config_target(call: Call, host: Any) -> Any:
    members = call.this.value.hosts
    if host is not None:
        chosen = call.resolve(host).value
        if chosen not in members:
            raise invalid_argument("host")
        return vm_data.config_target([reachable(chosen)])
    return vm_data.config_target([member for member in members if member.reachable]) if members else None
