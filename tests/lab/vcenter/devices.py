"""When the configured state of a host's PCI devices becomes the active one."""

from __future__ import annotations

from .capacity import held_devices
from .catalog import CARDS
from .model import Host, PciDevice
from .packages import driver_in


def in_use(host: Host, device: PciDevice) -> bool:
    addresses = {device.address} | {it.address for it in host.devices if it.physical_function == device.address}
    return bool(device.uplink) or any(held.address in addresses for held in held_devices(host))


def siblings(host: Host, device: PciDevice) -> list[PciDevice]:
    """The other physical functions of the same card."""
    slot = device.address.rpartition(".")[0]
    same_slot = [it for it in host.devices if it.address.rpartition(".")[0] == slot and not it.physical_function]
    return [it for it in same_slot if it is not device] if device in same_slot else []


def activate_passthrough(host: Host, device: PciDevice) -> None:
    if device.passthrough_active and not device.passthrough_enabled:
        activate_graphics(host, device)
    device.passthrough_active = device.passthrough_enabled
    if device.virtual_functions != device.virtual_functions_requested:
        device.virtual_functions = device.virtual_functions_requested
        host.devices = [it for it in host.devices if it.physical_function != device.address]
        host.devices += [_virtual_function(device, index) for index in range(device.virtual_functions)]


def activate_graphics(host: Host, gpu: PciDevice) -> None:
    gpu.active_graphics_type = gpu.graphics_type or host.default_graphics_type
    gpu.active_vgpu_mode = gpu.vgpu_mode


def activate_idle_gpus(host: Host) -> None:
    for gpu in host.gpus:
        if not in_use(host, gpu):
            activate_graphics(host, gpu)


def load_software(host: Host, first_driver_resets_graphics: bool) -> None:
    if host.staged_components is None:
        return
    had_driver = bool(host.driver)
    host.components, host.staged_components = host.staged_components, None
    host.driver = driver_in(host.components)
    if host.driver and not had_driver and first_driver_resets_graphics:
        host.default_graphics_type = "shared"
        for gpu in host.gpus:
            gpu.graphics_type = "shared"


def boot(host: Host) -> None:
    host.devices = [device for device in host.devices if device.after_reboot != "vanishes"]
    for device in list(host.devices):
        if device.after_reboot == "applies":
            activate_passthrough(host, device)
            if device.card.is_gpu:
                activate_graphics(host, device)


def _virtual_function(parent: PciDevice, index: int) -> PciDevice:
    # Functions 0 and 1 are the card's two ports, and each port has a range of its own after them.
    number = 2 + int(parent.address[-1]) * parent.card.max_virtual_functions + index
    address = f"{parent.address.rpartition(':')[0]}:{number // 8:02x}.{number % 8}"
    return PciDevice(
        address,
        CARDS["ConnectX VF"],
        passthrough_enabled=True,
        passthrough_active=True,
        physical_function=parent.address,
    )
