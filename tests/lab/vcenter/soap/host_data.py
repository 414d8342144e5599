"""A host's properties as pyVmomi data objects."""

from __future__ import annotations

from datetime import datetime
from operator import attrgetter
from typing import Any

from pyVmomi import vim

from ..capacity import held_devices, host_types
from ..catalog import Card
from ..model import Host, PciDevice
from ..packages import build_of
from ..state import State
from .constants import constant
from .objects import HELPERS, wsdl_type

_PACKAGE_SUMMARIES = {"driver": "NVIDIA GPU driver for VMware ESXi", "daemon": "NVIDIA GPU management daemon"}
_UPLINK_KEY = "key-vim.host.PhysicalNic-"
_PASSTHROUGH_FACTS = attrgetter(
    "address",
    "card",
    "passthrough_capable",
    "passthrough_enabled",
    "passthrough_active",
    "label",
    "virtual_functions_requested",
    "virtual_functions",
)


def signed(value: int, bits: int = 16) -> int:
    return value - (1 << bits) if value >> (bits - 1) else value


def about(name: str, version: str, **fields: str) -> Any:
    build = build_of(version)
    full_name = f"{name} {version} build-{build}"
    return vim.AboutInfo(name=name, fullName=full_name, vendor="VMware, Inc.", version=version, build=build, **fields)


def product(host: Host) -> Any:
    return _product(host.version)


@constant
def _product(version: str) -> Any:
    fields = {"osType": "vmnix-x86", "productLineId": "embeddedEsx", "apiType": "HostAgent"}
    return about("VMware ESXi", version, apiVersion=f"{version}.0", **fields)


def pci_devices(host: Host) -> list[Any]:
    """From 9.1, the SDK gives a device the version of its driver. The format of that version is assumed."""
    has_version = tuple(map(int, host.version.split(".")[:2])) >= (9, 1)
    driver = host.driver.partition("-")[0] if has_version and host.driver else None
    return [
        pci_device(it.address, it.card, driver if it.card.is_gpu and not it.passthrough_active else None)
        for it in host.devices
    ]


@constant
def pci_device(address: str, card: Card, driver: str | None = None) -> Any:
    _domain, bus, rest = address.split(":")
    slot, function = rest.split(".")
    return vim.host.PciDevice(
        id=address,
        classId=card.class_id,
        bus=signed(int(bus, 16), 8),
        slot=int(slot, 16),
        function=int(function),
        vendorId=signed(card.vendor_id),
        subVendorId=signed(card.vendor_id),
        vendorName=card.vendor_name,
        deviceId=signed(card.device_id),
        subDeviceId=0,
        deviceName=card.name,
        directPathInfo=vim.host.PciDevice.DirectPathInfo(driverVersion=driver) if driver else None,
    )


def passthrough_info(host: Host) -> list[Any]:
    return [_passthrough_info(*_PASSTHROUGH_FACTS(device)) for device in host.devices]


@constant
def _passthrough_info(
    address: str, card: Card, capable: bool, enabled: bool, active: bool, label: str, requested: int, functions: int
) -> Any:
    common = {
        "id": address,
        "dependentDevice": address,
        "passthruEnabled": enabled,
        "passthruCapable": capable,
        "passthruActive": active,
        "hardwareLabel": label or None,
    }
    if not card.max_virtual_functions:
        return vim.host.PciPassthruInfo(**common)
    return vim.host.SriovInfo(
        sriovEnabled=requested > 0,
        sriovCapable=True,
        sriovActive=functions > 0,
        numVirtualFunctionRequested=requested,
        numVirtualFunction=functions,
        maxVirtualFunctionSupported=card.max_virtual_functions,
        **common,
    )


def has_vgpu_modes(host: Host) -> bool:
    return tuple(map(int, host.version.split("."))) >= (8, 0, 3)


def graphics_config(host: Host) -> Any:
    modes = has_vgpu_modes(host)
    entries = [(it.address, it.graphics_type, it.vgpu_mode if modes else None) for it in host.gpus if it.graphics_type]
    return _graphics_config(host.default_graphics_type, host.assignment_policy, *entries)


@constant
def _graphics_config(default: str, policy: str, *entries: tuple[str, str, str | None]) -> Any:
    entry = vim.host.GraphicsConfig.DeviceType
    return vim.host.GraphicsConfig(
        hostDefaultGraphicsType=default,
        sharedPassthruAssignmentPolicy=policy,
        deviceType=[entry(deviceId=address, graphicsType=kind, vgpuMode=mode) for address, kind, mode in entries],
    )


def graphics_info(host: Host) -> list[Any]:
    return [_graphics_info(host, gpu) for gpu in host.gpus]


def _graphics_info(host: Host, gpu: PciDevice) -> Any:
    kind = "direct" if gpu.passthrough_active else gpu.active_graphics_type if host.driver else "basic"
    mode = "none" if kind != "sharedDirect" else "multiInstanceGpu" if gpu.mig else gpu.active_vgpu_mode
    users = [vm.moid for vm in host.running_vms if any(held.address == gpu.address for held in vm.devices)]
    return _gpu_info(gpu.address, gpu.card, kind, mode if has_vgpu_modes(host) else None, *users)


@constant
def _gpu_info(address: str, card: Card, kind: str, mode: str | None, *users: str) -> Any:
    return vim.host.GraphicsInfo(
        deviceName=card.name,
        vendorName=card.vendor_name,
        pciId=address,
        graphicsType=kind,
        vgpuMode=mode,
        memorySizeInKB=(card.memory_mb or card.memory_gb << 10) << 10 if kind.startswith("shared") else 0,
        vm=[vim.VirtualMachine(moid) for moid in users],
    )


def vgpu_names(host: Host) -> list[str]:
    return [kind.name for kind in host_types(host)]


def shared_gpu_capabilities(host: Host) -> list[Any]:
    return [_vgpu_capabilities(name) for name in vgpu_names(host)]


@constant
def _vgpu_capabilities(name: str) -> Any:
    flags = {"diskSnapshotSupported": True, "suspendSupported": True, "migrateSupported": True}
    return vim.host.SharedGpuCapabilities(vgpu=name, **flags)


def shared_graphics_active(host: Host) -> bool:
    return any(held.vgpu for held in held_devices(host))


def _nics(host: Host) -> dict[str, PciDevice]:
    """A NIC in passthrough is no longer the host's. The others keep their names."""
    nics = [device for device in host.devices if device.card.is_nic and not device.physical_function]
    return {f"vmnic{number}": nic for number, nic in enumerate(nics) if not nic.passthrough_active}


def physical_nics(host: Host) -> list[Any]:
    return [
        vim.host.PhysicalNic(
            key=_UPLINK_KEY + name,
            device=name,
            pci=nic.address,
            spec=vim.host.PhysicalNic.Specification(),
            mac=f"02:00:00:00:00:{nic.address[5:7]}",
        )
        for name, nic in _nics(host).items()
    ]


def standard_switches(host: Host) -> list[Any]:
    names = [name for name, nic in _nics(host).items() if nic.uplink == "vswitch"]
    switch = vim.host.VirtualSwitch
    spec = switch.Specification(numPorts=128, bridge=switch.BondBridge(nicDevice=names) if names else None)
    uplinks = [_UPLINK_KEY + name for name in names]
    return [switch(name="vSwitch0", key="key-vim.host.VirtualSwitch-vSwitch0", numPorts=128, pnic=uplinks, spec=spec)]


def proxy_switches(host: Host) -> list[Any]:
    names = [name for name, nic in _nics(host).items() if nic.uplink == "dvs"]
    if not names:
        return []
    member = vim.dvs.HostMember
    backing = member.PnicBacking(pnicSpec=[member.PnicSpec(pnicDevice=name) for name in names])
    return [
        vim.host.HostProxySwitch(
            dvsUuid="50 00 00 00 00 00 00 00-00 00 00 00 00 00 00 01",
            dvsName="DSwitch",
            key="DvsPortset-0",
            numPorts=128,
            pnic=[_UPLINK_KEY + name for name in names],
            spec=vim.host.HostProxySwitch.Specification(backing=backing),
        )
    ]


def runtime(host: Host) -> Any:
    return _runtime(host.connection_state, host.in_maintenance, host.boot_time)


@constant
def _runtime(connection_state: str, in_maintenance: bool, boot_time: datetime | None) -> Any:
    return vim.host.RuntimeInfo(
        connectionState=connection_state,
        powerState="poweredOn" if connection_state == "connected" else "unknown",
        inMaintenanceMode=in_maintenance,
        bootTime=boot_time,
    )


def reboot_required(state: State, host: Host) -> bool:
    pending = any(device.passthrough_pending for device in host.devices)
    return host.reboot_required or (pending and state.switches.pending_sets_reboot_required)


def config_manager(host: Host) -> Any:
    return _config_manager(host.moid)


@constant
def _config_manager(moid: str) -> Any:
    names = [name for name, (_kind, owners) in HELPERS.items() if "host-" in owners]
    return vim.host.ConfigManager(**{name: wsdl_type(HELPERS[name][0])(moid.replace("host", name)) for name in names})


def capability(host: Host) -> Any:
    return _capability(host.reboot_supported, host.live_passthrough)


@constant
def _capability(reboots: bool, rebinds_live: bool) -> Any:
    return vim.host.Capability(
        rebootSupported=reboots,
        shutdownSupported=True,
        maintenanceModeSupported=True,
        vmotionSupported=True,
        deviceRebindWithoutRebootSupported=rebinds_live,
    )


def packages(state: State, host: Host) -> list[Any]:
    staged = host.staged_components if state.switches.vib_listed_before_reboot else None
    found = [("esx-base", host.base_image, "VMware", "ESXi base system")]
    for component in (host.installed if staged is None else staged).values():
        summary = _PACKAGE_SUMMARIES.get(component.kind or "", component.name)
        found.append((*component.package(host.version), component.vendor_name, summary))
    package = vim.host.SoftwarePackage
    common = {"type": "bootbank", "acceptanceLevel": "vmware_accepted", "capability": package.Capability()}
    return [
        package(name=name, version=version, vendor=vendor, summary=summary, description=summary, **common)
        for name, version, vendor, summary in found
    ]
