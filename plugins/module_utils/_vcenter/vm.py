"""A VM as far as GPUs are concerned."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .._core.text import natural_key
from .device import DirectPathDevice, PciDevice


@dataclass(frozen=True)
class Vm:
    name: str
    moid: str
    host: str | None = None
    running: bool = False
    vgpus: tuple[str, ...] = ()
    # One for each passthrough device or virtual function: the host's PCI address, or None while it has none.
    pci_addresses: tuple[str | None, ...] = ()
    supervisor_managed: bool = False
    tools_running: bool = False
    template: bool = False
    suspended: bool = False
    # The Dynamic DirectPath IO devices among those of `pci_addresses`.
    directpath: tuple[DirectPathDevice, ...] = ()
    # One of vSphere's own cluster service (vCLS) or agent VMs.
    agent: bool = False
    # connected, disconnected (its host is out of reach), orphaned, inaccessible or invalid. Unless it is connected,
    # vCenter cannot act on it, and the other fields are what vCenter last knew, if anything.
    connection_state: str = "connected"
    # Devices of a type that pyvmomi does not know, such as "PCI device 1 (VirtualNewCard)". Any of them may tie the
    # VM to its host.
    unknown_devices: tuple[str, ...] = ()

    @property
    def connected(self) -> bool:
        return self.connection_state == "connected"

    def identity(self) -> dict[str, Any]:
        return {"name": self.name, "moid": self.moid}


def users_of(device: PciDevice, vms_of_its_host: Iterable[Vm]) -> list[Vm]:
    """The running VMs that use a device, in any way."""
    users = [
        vm
        for vm in vms_of_its_host
        if vm.running and (vm.moid in device.graphics_vms or device.address in vm.pci_addresses)
    ]
    return sorted(users, key=lambda vm: natural_key(vm.name))
