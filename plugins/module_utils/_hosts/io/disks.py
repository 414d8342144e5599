"""Reads which PCI devices carry a host's own disks."""

from __future__ import annotations

from collections.abc import Sequence

from ..._vcenter.host import Host
from ..._vcenter.io.sdk import vim
from ..._vcenter.io.soap import Properties, Soap

ADAPTERS, DISKS, TOPOLOGY = (f"config.storageDevice.{name}" for name in ("hostBusAdapter", "scsiLun", "scsiTopology"))
MOUNTS = "config.fileSystemVolume.mountInfo"


def read_storage_controllers(soap: Soap, hosts: Sequence[Host]) -> dict[str, dict[str, str]]:
    """For each host's MOID, the PCI addresses that lead to a disk of a volume or of vSAN, with the adapter's name."""
    paths = (ADAPTERS, DISKS, TOPOLOGY, MOUNTS)
    found = soap.properties(vim.HostSystem, (host.moid for host in hosts), paths, "read the hosts' storage")
    return {key: _controllers(values) for key, values in found.items()}


def _controllers(values: Properties) -> dict[str, str]:
    extents = {part.diskName for mount in values.get(MOUNTS, ()) for part in getattr(mount.volume, "extent", ())}
    used = {
        disk.key
        for disk in values.get(DISKS, ())
        if disk.canonicalName in extents or getattr(disk, "vsanDiskInfo", None)
    }
    busy = {
        interface.adapter
        for interface in getattr(values.get(TOPOLOGY), "adapter", ())
        if any(lun.scsiLun in used for target in interface.target for lun in target.lun)
    }
    return {str(item.pci).lower(): str(item.device) for item in values.get(ADAPTERS, ()) if item.key in busy}
