"""How much 64-bit MMIO space a VM needs to map the memory of its GPUs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._vcenter.device import NVIDIA, pci_numbers
from .._vcenter.host import Host
from .devices import Devices
from .models import MODEL_BY_FAMILY, GpuModel, models_of, parse_vgpu
from .vgpu_rules import card_memory_gb

# With the doubling, one card of unknown size gets the 512 GB that VMware's VM Operator gives every GPU VM.
UNKNOWN_CARD_GB = 256
# What every VM has. From this much memory on, NVIDIA's release notes ask for the figure of the whole card.
USUAL_MMIO_GB = LARGE_VM_GB = 32
LARGEST_UNMAPPED_GB = 16


@dataclass(frozen=True)
class MmioNeed:
    """Below `least_gb` the VM cannot start. `advised_gb` leaves room for the cards' other address ranges."""

    devices: tuple[str, ...] = ()
    least_gb: int = 0
    advised_gb: int = 0


class _Mapped(NamedTuple):
    """`figure_gb` is what NVIDIA asks for the card, and 0 where its size is not known."""

    name: str
    own_gb: int
    card_gb: int
    figure_gb: int


def mmio_need(devices: Devices, hosts: Sequence[Host], vm_memory_mb: int = 0) -> MmioNeed:
    """Whole GPUs, compute vGPUs and large graphics vGPUs count. In a large VM, so does any vGPU of a large card."""
    large_vm = vm_memory_mb >= LARGE_VM_GB * 1024
    mapped = []
    for name in devices.vgpus:
        if vgpu := parse_vgpu(name):
            known = [MODEL_BY_FAMILY[vgpu.family]] if vgpu.family in MODEL_BY_FAMILY else []
            item = _mapped(f"vGPU {name}", vgpu.size_gb, card_memory_gb(vgpu, hosts), known)
            if vgpu.series.startswith("c") or vgpu.size_gb > LARGEST_UNMAPPED_GB:
                mapped.append(item)
            elif large_vm and item.figure_gb > USUAL_MMIO_GB:
                mapped.append(item._replace(name=f"{item.name} in a VM with {LARGE_VM_GB} GB of memory or more"))
    for device in devices.directpath:
        if _is_gpu(device.device, hosts):
            memory = _card_gb(device.device, hosts)
            mapped.append(_mapped(f"GPU {device.device}", memory or 1, memory, models_of(device.device)))
    if not mapped:
        return MmioNeed()
    names, own, cards, figures = zip(*mapped)
    least = max(sum(map(_power_of_two, own)), max(figures) if large_vm else 0)
    return MmioNeed(names, least, max(_power_of_two(sum(map(_power_of_two, cards)) + 1), *figures))


def _mapped(name: str, own_gb: int, card_gb: int | None, models: Sequence[GpuModel]) -> _Mapped:
    if card_gb is None:
        return _Mapped(name, own_gb, UNKNOWN_CARD_GB, 0)
    return _Mapped(name, own_gb, card_gb, max([2 * _power_of_two(card_gb), *(model.mmio_gb for model in models)]))


def _power_of_two(number: int) -> int:
    return 1 << (max(number, 1) - 1).bit_length()


def _is_gpu(device_id: str, hosts: Sequence[Host]) -> bool:
    kinds = {device.kind for host in hosts for device in host.devices if device.id == device_id}
    return "gpu" in kinds if kinds else pci_numbers(device_id)[0] == NVIDIA


def _card_gb(device_id: str, hosts: Sequence[Host]) -> int | None:
    """A card in passthrough reports no memory, but one of its kind elsewhere may."""
    if models := models_of(device_id):
        return max(model.memory_gb for model in models)
    reported = [gpu.memory_mb for host in hosts for gpu in host.gpus if gpu.id == device_id and gpu.memory_mb]
    return math.ceil(max(reported) / 1024) if reported else None
