"""What a VM with PCI devices has to have before it can start."""

from __future__ import annotations

from .catalog import CARDS, VGPU_CARDS, VGPU_TYPES
from .model import Vm, VmDevice

USE_MMIO, MMIO_SIZE = "pciPassthru.use64bitMMIO", "pciPassthru.64bitMMIOSizeGB"
_DEFAULT_MMIO_GB = 32
_LARGE_VM_MB = 32 << 10
_GPU_MEMORY = {f"{card.vendor_id:04x}:{card.device_id:04x}": card.memory_gb for card in CARDS.values()}


def mmio_gb(vm: Vm) -> int:
    """A VM with much memory needs what NVIDIA lists for the GPU behind its vGPU, whatever the vGPU's size."""
    cards = [VGPU_CARDS[name] for name in vm.vgpus if name in VGPU_CARDS and vm.memory_mb >= _LARGE_VM_MB]
    mapped = sum(1 << (size - 1).bit_length() for size in map(_mapped_gb, vm.devices) if size)
    return max([mapped, *(card.mmio_gb for card in cards)])


def _mapped_gb(device: VmDevice) -> int:
    kind = VGPU_TYPES.get(device.vgpu or "")
    if kind:
        return kind.size_gb if kind.series == "c" else 0
    return max((_GPU_MEMORY.get(allowed, 0) for allowed in device.allowed), default=0)


def provide(vm: Vm) -> None:
    vm.memory_locked = bool(vm.devices)
    if mmio_gb(vm):
        vm.extra_config = {USE_MMIO: "TRUE", MMIO_SIZE: str(1 << mmio_gb(vm).bit_length())}


def unmet(vm: Vm) -> str | None:
    if vm.devices and vm.reserved_mb < vm.memory_mb:
        return (
            f"Invalid memory setting: memory reservation (sched.mem.min) should be equal to memsize ({vm.memory_mb})."
        )
    options = {key.lower(): value for key, value in vm.extra_config.items()}
    size = options.get(MMIO_SIZE.lower(), str(_DEFAULT_MMIO_GB))
    enabled = vm.firmware == "efi" and options.get(USE_MMIO.lower(), "").lower() == "true"
    if mmio_gb(vm) > (int(size) if enabled and size.isdecimal() else 0):
        return "Module 'DevicePowerOn' power on failed."
    return None
