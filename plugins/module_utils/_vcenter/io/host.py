"""Reads hosts with their PCI devices and graphics settings: one call for any number of hosts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from ..._core.errors import GpuopsError, TaskFailed
from ..._core.text import natural_key
from ..device import Graphics, Passthrough, PciDevice, device_kind, pci_id, without_gpu_functions
from ..host import UNREADABLE, GraphicsConfig, Host, HostState
from ..inventory import HostRef
from .sdk import moid, optional_text, vim
from .soap import Properties, Soap
from .vgpu_offers import with_vgpu_offers

MANAGERS = ("pciPassthruSystem", "graphicsManager", "imageConfigManager")
STATE_PATHS = ("runtime.connectionState", "runtime.inMaintenanceMode", "config.product.version", "vm")
SETTING_PATHS = (
    "config.pciPassthruInfo",
    "config.graphicsConfig",
    "config.graphicsInfo",
    "config.sharedPassthruGpuTypes",
)
PATHS = (
    *STATE_PATHS,
    "summary.rebootRequired",
    "capability.deviceRebindWithoutRebootSupported",
    "hardware.pciDevice",
    *SETTING_PATHS,
    *(f"configManager.{name}" for name in MANAGERS),
)

# By the identity of the two lists that they were made from, which hosts of one make share.
_KnownDevices = dict[tuple[int, int], list[PciDevice]]


@cache
def snake_case(word: Any) -> str:
    return re.sub(r"[A-Z]", lambda match: "_" + match[0].lower(), str(word))


def camel_case(word: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), word)


def read_hosts(soap: Soap, refs: Sequence[HostRef], offers: bool = False) -> list[Host]:
    """Raises for a host that cannot be read. With `offers`, the hosts also describe their vGPU profiles."""
    hosts, errors = _survey(soap, refs)
    if errors:
        raise errors[0]
    return with_vgpu_offers(soap, hosts) if offers else hosts


def survey_hosts(soap: Soap, refs: Sequence[HostRef], offers: bool = False) -> list[Host]:
    """Like `read_hosts`, but a host that cannot be read is UNREADABLE, as if out of reach. Raises if all are."""
    hosts, errors = _survey(soap, refs)
    if errors and len(errors) == len(hosts):
        raise errors[0]
    return with_vgpu_offers(soap, hosts) if offers else hosts


def _survey(soap: Soap, refs: Sequence[HostRef]) -> tuple[list[Host], list[GpuopsError]]:
    found, errors = soap.survey(vim.HostSystem, (ref.moid for ref in refs), PATHS, "read the hosts")
    known: _KnownDevices = {}
    hosts = []
    for ref in refs:
        host = _host(ref, found.get(ref.moid, {}), known)
        # Every machine has PCI devices, so none at all must not pass for a host without a GPU.
        if host.reachable and not host.devices:
            errors[ref.moid] = TaskFailed(f"Cannot read the hosts: vCenter gives no PCI devices for {ref.name}.")
        hosts.append(Host(ref, UNREADABLE).with_problem(errors[ref.moid]) if ref.moid in errors else host)
    return hosts, [errors[ref.moid] for ref in refs if ref.moid in errors]


def read_host_states(soap: Soap, refs: Sequence[HostRef]) -> list[HostState]:
    found = soap.properties(vim.HostSystem, (ref.moid for ref in refs), STATE_PATHS, "read the hosts")
    return [HostState(*host_state(ref, found.get(ref.moid, {}))) for ref in refs]


def survey_host_states(soap: Soap, refs: Sequence[HostRef]) -> list[HostState]:
    """Like `read_host_states`, but a host that cannot be read is UNREADABLE and names no VM. Raises if all are."""
    found, errors = soap.survey(vim.HostSystem, (ref.moid for ref in refs), STATE_PATHS, "read the hosts")
    if errors and not found:
        raise next(iter(errors.values()))
    return [
        HostState(ref, UNREADABLE) if ref.moid in errors else HostState(*host_state(ref, found.get(ref.moid, {})))
        for ref in refs
    ]


def read_uplinks(soap: Soap, hosts: Sequence[Host]) -> dict[str, dict[str, str]]:
    """For each host's MOID, the PCI addresses that its own networking uses, with the name of the adapter."""
    paths = ("config.network.pnic", "config.network.vswitch", "config.network.proxySwitch")
    found = soap.properties(vim.HostSystem, (host.moid for host in hosts), paths, "read the hosts' networking")
    uplinks = {}
    for key, values in found.items():
        adapters, *switches = (values.get(path, ()) for path in paths)
        attached = {name for kind in switches for switch in kind for name in switch.pnic}
        uplinks[key] = {str(item.pci).lower(): str(item.device) for item in adapters if item.key in attached}
    return uplinks


def read_packages(soap: Soap, host: Host) -> dict[str, str]:
    """The installed VIBs' versions by name. vCenter has no bulk form of this call."""
    if "imageConfigManager" not in host.managers:
        raise TaskFailed(f"Cannot list the packages of {host.name}: vCenter gives no image manager for it.")
    manager = soap.reference(vim.host.ImageConfigManager, host.managers["imageConfigManager"])
    packages = soap.read(manager.fetchSoftwarePackages, f"list the packages of {host.name}")
    return {str(item.name): str(item.version) for item in packages}


def host_state(ref: HostRef, values: Properties) -> tuple[HostRef, str, bool, tuple[str, ...]]:
    """The fields of HostState, from STATE_PATHS."""
    state = snake_case(values.get("runtime.connectionState", "disconnected"))
    if state == "connected" and "config.product.version" not in values:
        # Just after a boot a host can read "connected" while vCenter has none of its configuration yet.
        state = "not_responding"
    return ref, state, bool(values.get("runtime.inMaintenanceMode")), tuple(map(moid, values.get("vm", ())))


def _host(ref: HostRef, values: Properties, known: _KnownDevices) -> Host:
    host = Host(*host_state(ref, values))
    if not host.reachable:
        return host
    graphics = _graphics_config(values.get("config.graphicsConfig"))
    active_graphics = {item.pciId: item for item in values.get("config.graphicsInfo", ())}
    hardware, passthrough = values.get("hardware.pciDevice", ()), values.get("config.pciPassthruInfo", ())
    make = id(hardware), id(passthrough)
    if make not in known:
        known[make] = _devices(hardware, passthrough)
    flagged = bool(values.get("summary.rebootRequired"))
    rebinds_live = bool(values.get("capability.deviceRebindWithoutRebootSupported"))
    devices = (_with_graphics(device, active_graphics.get(device.address), graphics) for device in known[make])
    return replace(
        host,
        version=str(values["config.product.version"]),
        reboot_flagged=flagged,
        rebinds_live=rebinds_live,
        devices=tuple(_as_driven(device, may_be_pending=flagged or not rebinds_live) for device in devices),
        graphics=graphics,
        vgpu_profiles=_in_order(frozenset(map(str, values.get("config.sharedPassthruGpuTypes", ())))),
        managers={name: moid(values[path]) for name in MANAGERS if (path := f"configManager.{name}") in values},
    )


@cache
def _in_order(profiles: frozenset[str]) -> tuple[str, ...]:
    return tuple(sorted(profiles, key=natural_key))


def _graphics_config(config: Any) -> GraphicsConfig | None:
    if config is None:
        return None
    return GraphicsConfig(
        snake_case(config.hostDefaultGraphicsType),
        str(config.sharedPassthruAssignmentPolicy),
        {str(entry.deviceId): _graphics(entry) for entry in config.deviceType},
    )


def _graphics(entry: Any) -> Graphics:
    mode = getattr(entry, "vgpuMode", None)
    return Graphics(snake_case(entry.graphicsType), snake_case(mode) if mode and mode != "none" else None)


def _devices(hardware: Sequence[Any], passthrough: Sequence[Any]) -> list[PciDevice]:
    settings = {item.id: item for item in passthrough}
    devices = [_device(item, settings.get(item.id)) for item in hardware]
    return sorted(without_gpu_functions(devices), key=lambda device: device.address)


def _device(hardware: Any, passthrough: Any) -> PciDevice:
    kind = device_kind(hardware.vendorId, hardware.classId)
    return PciDevice(
        address=str(hardware.id),
        id=pci_id(hardware.vendorId, hardware.deviceId),
        name=str(hardware.deviceName),
        kind=kind,
        other_names=(f"{hardware.vendorName} {hardware.deviceName}",),
        driver_version=optional_text(getattr(getattr(hardware, "directPathInfo", None), "driverVersion", None)),
        **({} if passthrough is None else _passthrough_fields(passthrough, kind)),
    )


def _passthrough_fields(info: Any, kind: str) -> dict[str, Any]:
    # Only a SriovInfo has this.
    sriov = getattr(info, "sriovCapable", False)
    requested = info.numVirtualFunctionRequested if sriov and info.sriovEnabled else 0
    present = info.numVirtualFunction if sriov and info.sriovActive else 0
    if kind == "gpu" and not requested:
        # NVIDIA's driver makes a GPU's virtual functions by itself; they are no pending change.
        present = 0
    return {
        "passthrough_capable": bool(info.passthruCapable),
        "max_virtual_functions": int(info.maxVirtualFunctionSupported) if sriov else 0,
        "configured": Passthrough(bool(info.passthruEnabled), int(requested)),
        "active": Passthrough(bool(info.passthruActive), int(present)),
        "label": optional_text(info.hardwareLabel),
        "released_with": optional_text(info.dependentDevice),
    }


def _with_graphics(device: PciDevice, graphics: Any, config: GraphicsConfig | None) -> PciDevice:
    if device.kind == "gpu" and config is not None:
        device = replace(device, configured_graphics=config.of(device.address))
    if graphics is not None:
        device = replace(
            device,
            other_names=(*device.other_names, str(graphics.deviceName)),
            active_graphics=_graphics(graphics),
            memory_mb=int(graphics.memorySizeInKB) // 1024 or None,
            graphics_vms=tuple(map(moid, graphics.vm)),
        )
    return device


def _as_driven(device: PciDevice, may_be_pending: bool) -> PciDevice:
    """A GPU that NVIDIA's driver runs can show that driver's virtual functions, and may read as passthrough enabled."""
    if device.kind != "gpu" or device.active.enabled or device.active_graphics.type not in ("shared", "shared_direct"):
        return device
    enabled = device.configured.enabled and (may_be_pending or not device.serves_vgpu)
    if (device.configured, device.active) == (Passthrough(enabled), Passthrough()):
        return device
    return replace(device, configured=Passthrough(enabled), active=Passthrough())
