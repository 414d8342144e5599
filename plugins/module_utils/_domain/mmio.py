"""How much 64-bit MMIO space a VM needs to map the memory of its GPUs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .device import NVIDIA, pci_numbers
from .gpu_devices import Devices
from .gpu_models import MODEL_BY_DEVICE, MODEL_BY_FAMILY, parse_vgpu
from .host import Host

# With the doubling, one card of unknown size gets the 512 GB that VMware's VM Operator gives every GPU VM.
UNKNOWN_CARD_GB = 256


@dataclass(frozen=True)
class MmioNeed:
    """Below `least_gb` the VM cannot start. `advised_gb` leaves room for the cards' other address ranges."""

    devices: tuple[str, ...] = ()
    least_gb: int = 0
    advised_gb: int = 0


def mmio_need(devices: Devices, hosts: Sequence[Host]) -> MmioNeed:
    """Compute vGPUs and whole GPUs count. Graphics vGPUs and NICs fit into the space that every VM has."""
    sizes: list[tuple[str, int, int]] = []
    for name in devices.vgpus:
        if (vgpu := parse_vgpu(name)) and vgpu.series.startswith("c"):
            # NVIDIA's advice goes by the card, whatever share of it the vGPU is.
            model = MODEL_BY_FAMILY.get(vgpu.family)
            sizes.append((f"vGPU {name}", vgpu.size_gb, model.memory_gb if model else UNKNOWN_CARD_GB))
    for item in devices.directpath:
        if _is_gpu(item.device, hosts):
            memory = _card_gb(item.device, hosts)
            sizes.append((f"GPU {item.device}", memory or 1, memory or UNKNOWN_CARD_GB))
    if not sizes:
        return MmioNeed()
    names, own, cards = zip(*sizes)
    return MmioNeed(names, sum(map(_power_of_two, own)), _power_of_two(sum(map(_power_of_two, cards)) + 1))


def _power_of_two(number: int) -> int:
    return 1 << (max(number, 1) - 1).bit_length()


def _is_gpu(device_id: str, hosts: Sequence[Host]) -> bool:
    kinds = {device.kind for host in hosts for device in host.devices if device.id == device_id}
    return "gpu" in kinds if kinds else pci_numbers(device_id)[0] == NVIDIA


def _card_gb(device_id: str, hosts: Sequence[Host]) -> int | None:
    """A card in passthrough reports no memory, but one of its kind elsewhere may."""
    if device_id in MODEL_BY_DEVICE:
        return MODEL_BY_DEVICE[device_id].memory_gb
    reported = [gpu.memory_mb for host in hosts for gpu in host.gpus if gpu.id == device_id and gpu.memory_mb]
    return math.ceil(max(reported) / 1024) if reported else None
