"""A VM as far as GPUs are concerned."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .._core.text import natural_key
from .device import DeviceGroup, DirectPathDevice, PciDevice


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
    # Their members are among `vgpus` and `directpath` too.
    device_groups: tuple[DeviceGroup, ...] = ()

    @property
    def gpu_units(self) -> tuple[str | DeviceGroup, ...]:
        """What vCenter counts capacity in: each device group, and each vGPU outside one."""
        grouped = Counter(profile for group in self.device_groups for profile in group.vgpus)
        return (*self.device_groups, *(Counter(self.vgpus) - grouped).elements())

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
