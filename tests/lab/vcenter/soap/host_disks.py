"""A host's storage adapters, each with one disk, and the volumes on them."""

from __future__ import annotations

from typing import Any

from pyVmomi import vim

from ..model import Host, PciDevice


def _controllers(host: Host) -> dict[str, PciDevice]:
    with_disks = [device for device in host.devices if device.disk]
    return {f"vmhba{number}": device for number, device in enumerate(with_disks) if not device.passthrough_active}


def adapters(host: Host) -> list[Any]:
    return [
        vim.host.BlockHba(key=f"key-{name}", device=name, bus=0, status="unknown", model=it.card.name, pci=it.address)
        for name, it in _controllers(host).items()
    ]


def disks(host: Host) -> list[Any]:
    return [
        vim.host.ScsiDisk(
            key=f"key-disk-{name}",
            uuid=name,
            canonicalName=f"naa.{name}",
            deviceName=f"/vmfs/devices/disks/naa.{name}",
            devicePath=f"/vmfs/devices/disks/naa.{name}",
            deviceType="disk",
            lunType="disk",
            operationalState=["ok"],
            capacity=vim.host.DiskDimensions.Lba(blockSize=512, block=2**31),
            vsanDiskInfo=vim.vsan.host.VsanDiskInfo(vsanUuid=name, formatVersion=20) if it.disk == "vsan" else None,
        )
        for name, it in _controllers(host).items()
    ]


def topology(host: Host) -> Any:
    kind = vim.host.ScsiTopology

    def interface(name: str) -> Any:
        lun = kind.Lun(key=f"key-lun-{name}", lun=0, scsiLun=f"key-disk-{name}")
        target = kind.Target(key=f"key-target-{name}", target=0, lun=[lun])
        return kind.Interface(key=f"key-interface-{name}", adapter=f"key-{name}", target=[target])

    return kind(adapter=[interface(name) for name in _controllers(host)])


def mounts(host: Host) -> list[Any]:
    def mount(name: str) -> Any:
        extent = vim.host.ScsiDisk.Partition(diskName=f"naa.{name}", partition=1)
        volume = vim.host.VmfsVolume(type="VMFS", name=f"local-{name}", capacity=2**40, uuid=name, extent=[extent])
        volume.majorVersion, volume.version = 6, "6.82"
        return vim.host.FileSystemMountInfo(mountInfo=vim.host.MountInfo(accessMode="readWrite"), volume=volume)

    return [mount(name) for name, it in _controllers(host).items() if it.disk == "vmfs"]
