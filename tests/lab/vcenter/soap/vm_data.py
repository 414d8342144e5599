"""A VM's PCI devices as pyVmomi data objects, and what a host or cluster can offer a VM."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from pyVmomi import vim, vmodl

from ..capacity import offered_groups, offered_types
from ..catalog import Card
from ..model import Host, Vm, VmDevice
from .host_data import pci_device, signed
from .vmotion import stun_times

Passthrough = vim.vm.device.VirtualPCIPassthrough
FIRST_KEY = 13000


def keyed_devices(vm: Vm) -> dict[int, VmDevice]:
    taken = {device.key for device in vm.devices}
    free = (key for key in itertools.count(FIRST_KEY) if key not in taken)
    return {device.key or next(free): device for device in vm.devices}


def change_version(vm: Vm) -> str:
    return f"2025-01-01T00:00:00.{vm.change_version:06}Z"


def extra_config(vm: Vm) -> list[Any]:
    options = {"nvram": f"{vm.moid}.nvram", "svga.present": "TRUE", **vm.extra_config}
    return [vim.option.OptionValue(key=key, value=value) for key, value in options.items()]


def virtual_devices(vm: Vm) -> list[Any]:
    devices = [
        vim.vm.device.VirtualPCIController(key=100, busNumber=0),
        vim.vm.device.VirtualVideoCard(key=500, controllerKey=100),
        vim.vm.device.VirtualVmxnet3(key=4000, controllerKey=100),
    ]
    for key, device in keyed_devices(vm).items():
        label = vim.Description(label=f"PCI device {key - FIRST_KEY}", summary=device.vgpu or " ".join(device.allowed))
        devices.append(Passthrough(key=key, controllerKey=100, deviceInfo=label, backing=_backing(vm, device)))
        if device.group:
            devices[-1].deviceGroupInfo = _membership(device.group.key, device.group.sequence)
    return devices


def _membership(key: int, sequence: int) -> Any:
    return vim.vm.device.VirtualDevice.DeviceGroupInfo(groupInstanceKey=key, sequenceId=sequence)


def device_groups(vm: Vm) -> Any:
    kind, names = vim.vm.VirtualDeviceGroups, {it.group.key: it.group.name for it in vm.devices if it.group}
    groups = [kind.VendorDeviceGroup(groupInstanceKey=key, deviceGroupName=name) for key, name in names.items()]
    return kind(deviceGroup=groups) if groups else None


def vendor_device_groups(host: Host) -> list[Any]:
    def component(sequence: int, member: VmDevice) -> Any:
        template = Passthrough(key=-1, backing=_backing(Vm("", ""), member), deviceGroupInfo=_membership(-1, sequence))
        return vim.vm.VendorDeviceGroupInfo.ComponentDeviceInfo(
            type="nvidiaVgpu" if member.vgpu else "pciPassthru",
            vendorName="NVIDIA",
            deviceName=member.vgpu or member.allowed[0],
            isConfigurable=False,
            device=template,
        )

    return [
        vim.vm.VendorDeviceGroupInfo(
            name=group.name,
            deviceGroupName=group.name,
            componentDeviceInfo=[component(*it) for it in enumerate(group.members, 1)],
        )
        for group in offered_groups(host)
    ]


def _backing(vm: Vm, device: VmDevice) -> Any:
    if device.kind == "vgpu":
        return Passthrough.VmiopBackingInfo(vgpu=device.vgpu, migrateSupported=True)
    if device.kind == "dynamic":
        return dynamic_backing(device.allowed, device.label, device.address if vm.running else None)
    vendor, model = device.allowed[0].split(":")
    system = vm.host.moid if vm.host else ""
    return Passthrough.DeviceBackingInfo(
        deviceName="", id=device.address, deviceId=model, systemId=system, vendorId=signed(int(vendor, 16))
    )


def dynamic_backing(allowed: Sequence[str], label: str, assigned: str | None = None) -> Any:
    ids = [[int(part, 16) for part in device_id.split(":")] for device_id in allowed]
    devices = [Passthrough.AllowedDevice(vendorId=vendor, deviceId=model) for vendor, model in ids]
    return Passthrough.DynamicBackingInfo(
        deviceName="", allowedDevice=devices, customLabel=label or None, assignedId=assigned
    )


def connection_state(vm: Vm) -> str:
    return vm.connection_state if vm.host and vm.host.connection_state == "connected" else "disconnected"


def require_connected(vm: Vm) -> None:
    if connection_state(vm) == "disconnected":
        raise vmodl.fault.HostNotConnected(msg="Unable to communicate with the remote host, since it is disconnected.")
    if connection_state(vm) != "connected":
        raise vim.fault.InvalidState(msg="The operation is not allowed in the current state.")


def runtime(vm: Vm, host: Any) -> Any:
    return vim.vm.RuntimeInfo(
        host=host,
        connectionState=connection_state(vm),
        powerState=vm.power_state,
        faultToleranceState="notConfigured",
        recordReplayState="inactive",
    )


def _device_vendor_id(card: Card) -> int:
    return card.device_id << 16 | card.vendor_id


def vgpu_profiles(hosts: Sequence[Host]) -> list[Any]:
    offers = {it.name: (gpu.card, it) for host in hosts for gpu in host.gpus for it in offered_types(host, gpu)}
    return [
        vim.vm.VgpuProfileInfo(
            name=name,
            profileName=name,
            deviceVendorId=_device_vendor_id(card),
            fbSizeInGib=kind.size_gb,
            profileSharing="mig" if kind.slices else "timeSliced",
            profileClass="compute" if kind.series == "c" else "quadro",
            stunTimeEstimates=stun_times(kind),
        )
        for name, (card, kind) in offers.items()
    ]


def vgpu_devices(hosts: Sequence[Host]) -> list[Any]:
    cards = {gpu.id: gpu.card for host in hosts for gpu in host.gpus if offered_types(host, gpu)}
    return [
        vim.vm.VgpuDeviceInfo(
            name=card.name,
            deviceName=card.name,
            deviceVendorId=_device_vendor_id(card),
            maxFbSizeInGib=card.memory_gb,
            timeSlicedCapable=True,
            migCapable=card.mig_slices > 0,
            computeProfileCapable=True,
            quadroProfileCapable=any(kind.series == "q" for kind in card.vgpu_types),
        )
        for card in cards.values()
    ]


def dynamic_passthrough(hosts: Sequence[Host]) -> list[Any]:
    offers = {(it.id, it.label): it for host in hosts for it in host.devices if it.passthrough_active}
    return [
        vim.vm.DynamicPassthroughInfo(
            name=device.card.name,
            vendorName=device.card.vendor_name,
            deviceName=device.card.name,
            customLabel=device.label or None,
            vendorId=device.card.vendor_id,
            deviceId=device.card.device_id,
        )
        for device in offers.values()
    ]


def config_target(hosts: Sequence[Host]) -> Any:
    profiles = vgpu_profiles(hosts)
    return vim.vm.ConfigTarget(
        numCpus=64,
        numCpuCores=32,
        numNumaNodes=2,
        maxMemMBOptimalPerf=512 << 10,
        vgpuProfileInfo=profiles,
        vgpuDeviceInfo=vgpu_devices(hosts),
        sharedGpuPassthroughTypes=[vim.vm.PciSharedGpuPassthroughInfo(name=it.name, vgpu=it.name) for it in profiles],
        dynamicPassthrough=dynamic_passthrough(hosts),
        pciPassthrough=[
            vim.vm.PciPassthroughInfo(name=host.name, pciDevice=pci_device(it.address, it.card), systemId=host.moid)
            for host in hosts
            for it in host.devices
            if it.passthrough_active
        ],
    )
