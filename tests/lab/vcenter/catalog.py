"""The PCI cards that a fleet can name, and the vGPU types that NVIDIA documents for each GPU."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

NVIDIA, MELLANOX, INTEL = 0x10DE, 0x15B3, 0x8086
VENDOR_NAMES = {
    NVIDIA: "NVIDIA Corporation",
    MELLANOX: "Mellanox Technologies",
    INTEL: "Intel Corporation",
    0x1000: "Broadcom / LSI",
    0x102B: "Matrox Electronics Systems Ltd.",
}
CLASS_3D, CLASS_ETHERNET = 0x0302, 0x0200


@dataclass(frozen=True)
class VgpuType:
    name: str
    size_gb: int
    series: str
    maximum: int
    # Where it may start in the framebuffer of a GPU in mixed-size mode.
    placements: tuple[int, ...] = ()
    # Compute slices of a MIG type; 0 for a time-sliced one.
    slices: int = 0
    # The eighths of the GPU's memory in its MIG instance, and how many of the type take turns on one instance.
    eighths: int = 0
    per_instance: int = 1
    # Pairs of Gbit/s and seconds that a real host gave. None for the lab's own figures.
    stun_seconds: tuple[tuple[int, int], ...] | None = field(default=None, compare=False)


@dataclass(frozen=True, eq=False)
class Card:
    name: str
    vendor_id: int
    device_id: int
    class_id: int
    memory_gb: int = 0
    vgpu_types: tuple[VgpuType, ...] = field(default=(), repr=False)
    max_virtual_functions: int = 0
    # What NVIDIA's release notes ask for a VM with 32 GB of memory or more. 0 where they do not list the GPU.
    mmio_gb: int = 0
    # What a real host reported, which is less than `memory_gb` with ECC.
    memory_mb: int = 0

    @cached_property
    def is_gpu(self) -> bool:
        return self.memory_gb > 0

    @property
    def is_nic(self) -> bool:
        return self.class_id == CLASS_ETHERNET

    @property
    def vendor_name(self) -> str:
        return VENDOR_NAMES.get(self.vendor_id, "Unknown")

    @property
    def mig_slices(self) -> int:
        return max((kind.slices for kind in self.vgpu_types), default=0)

    @property
    def mixes_sizes(self) -> bool:
        return self.is_gpu and self.name != "Tesla T4"


# By GPU memory, then vGPU size. A size that is not listed starts at any multiple of itself.
_PLACEMENTS = {
    24: {
        8: (0, 16),
        4: (0, 8, 12, 20),
        2: (0, 4, 6, 10, 12, 16, 18, 22),
        1: (0, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 17, 18, 20, 21, 23),
    },
    40: {8: (0, 12, 20, 32), 4: (0, 6, 10, 16, 20, 26, 30, 36)},
    48: {
        16: (0, 32),
        8: (0, 16, 24, 40),
        4: (0, 8, 12, 20, 24, 32, 36, 44),
        2: (0, 4, 6, 10, 12, 16, 18, 22, 24, 28, 30, 34, 36, 40, 42, 46),
        1: (0, 5, 6, 11, 12, 17, 18, 23, 24, 29, 30, 35, 36, 41, 42, 47),
    },
    80: {
        16: (0, 24, 40, 64),
        8: (0, 12, 20, 32, 40, 52, 60, 72),
        4: (0, 6, 10, 16, 20, 26, 30, 36, 40, 46, 50, 56, 60, 66, 70, 76),
    },
}
# (slices, size in GB, most on one GPU, eighths of its memory)
_MIG = {
    24: ((1, 6, 4, 2), (2, 12, 2, 4), (4, 24, 1, 8)),
    **{
        whole: ((1, one, 7, 1), (1, two, 4, 2), (2, two, 3, 2), (3, half, 2, 4), (4, half, 1, 4), (7, whole, 1, 8))
        for one, two, half, whole in ((5, 10, 20, 40), (8, 16, 32, 64), (10, 20, 40, 80), (18, 35, 71, 141))
    },
    96: (
        *((1, size, most, 2) for size, most in ((8, 12), (12, 8), (24, 4))),
        *((2, size, most, 4) for size, most in ((12, 8), (16, 6), (24, 4), (48, 2))),
        *((4, size, most, 8) for size, most in ((24, 4), (32, 3), (48, 2), (96, 1))),
    ),
}
# How many of the smallest MIG types also come with the media engines.
_MEDIA_TYPES = {24: 2, 96: 0}
MOST_VGPUS_ON_A_GPU = 32
_FEWER_THAN_FIT = {"nvidia_h200-8c": 16}


def _gpu(
    name: str, device_id: int, memory: int, prefix: str, mmio: int = 0, mig: bool = False, **sizes: tuple[int, ...]
) -> Card:
    types = [
        VgpuType(
            f"{prefix}-{size}{series}",
            size,
            series,
            _FEWER_THAN_FIT.get(f"{prefix}-{size}{series}", min(memory // size, MOST_VGPUS_ON_A_GPU)),
            _PLACEMENTS.get(memory, {}).get(size, tuple(range(0, memory - size + 1, size))),
        )
        for series, offered in sizes.items()
        for size in offered
    ]
    shapes = _MIG[memory] if mig else ()
    types += [
        VgpuType(f"{prefix}-{n}-{size}c", size, "c", most, (), n, eighths, max(1, most * eighths // 8))
        for n, size, most, eighths in shapes
    ]
    types += [
        VgpuType(f"{prefix}-{n}-{size}cme", size, "c", 1, (), n, eighths)
        for n, size, _most, eighths in shapes[: _MEDIA_TYPES.get(memory, 1)]
    ]
    return Card(name, NVIDIA, device_id, CLASS_3D, memory, tuple(types), mmio_gb=mmio)


_L4 = (1, 2, 3, 4, 6, 8, 12, 24)
_L40S = (1, 2, 3, 4, 6, 8, 12, 16, 24, 48)
_A16 = (1, 2, 4, 8, 16)
_PRO = (3, 4, 6, 8, 12, 16, 24, 32, 48, 96)

CARDS = {
    "L4": _gpu("NVIDIA L4", 0x27B8, 24, "nvidia_l4", 64, q=_L4, a=_L4, b=(1, 2, 3), c=_L4[3:]),
    "L40S": _gpu("NVIDIA L40S", 0x26B9, 48, "nvidia_l40s", 128, q=_L40S, a=_L40S, b=(1, 2), c=_L40S[3:]),
    "T4": _gpu("Tesla T4", 0x1EB8, 16, "grid_t4", q=(1, 2, 4, 8, 16), c=(4, 8, 16)),
    "A2": _gpu("NVIDIA A2", 0x25B6, 16, "nvidia_a2", q=_A16, b=(1, 2), c=_A16[2:]),
    # One of the four GPUs of the board.
    "A16": _gpu("NVIDIA A16", 0x25B6, 16, "nvidia_a16", q=_A16, b=(1, 2), c=_A16[2:]),
    "A30": _gpu("NVIDIA A30", 0x20B7, 24, "nvidia_a30", 64, mig=True, c=(4, 6, 8, 12, 24)),
    "A40": _gpu("NVIDIA A40", 0x2235, 48, "nvidia_a40", 128, q=_L40S, b=(1, 2), c=_L40S[3:]),
    "A100-40": _gpu("NVIDIA A100-PCIE-40GB", 0x20F1, 40, "grid_a100", 128, mig=True, c=(4, 5, 8, 10, 20, 40)),
    "A100-80": _gpu("NVIDIA A100 80GB PCIe", 0x20B5, 80, "grid_a100d", 256, mig=True, c=(4, 8, 10, 16, 20, 40, 80)),
    "H100": _gpu("NVIDIA H100 PCIe", 0x2331, 80, "nvidia_h100", 256, mig=True, c=(4, 5, 8, 10, 16, 20, 40, 80)),
    "H200": _gpu("NVIDIA H200 NVL", 0x233B, 141, "nvidia_h200", 512, mig=True, c=(4, 7, 8, 14, 17, 28, 35, 70, 141)),
    "RTX PRO 6000": _gpu(
        "NVIDIA RTX PRO 6000 Blackwell Server Edition",
        0x2BB5,
        96,
        "nvidia_rtx_pro_6000_blackwell_dc",
        mig=True,
        q=_PRO,
        b=(2, 3),
        c=_PRO[3:],
    ),
    # Invented, to stand for a card that is newer than any table.
    "Z9": _gpu("NVIDIA Z9", 0x3F09, 64, "nvidia_z9", mig=True, c=(8, 16, 32, 64)),
    "ConnectX-5": Card("MT27800 Family [ConnectX-5]", MELLANOX, 0x1017, CLASS_ETHERNET, max_virtual_functions=8),
    "ConnectX-6": Card("MT28908 Family [ConnectX-6]", MELLANOX, 0x101B, CLASS_ETHERNET, max_virtual_functions=8),
    "ConnectX-6 Dx": Card("MT2892 Family [ConnectX-6 Dx]", MELLANOX, 0x101D, CLASS_ETHERNET, max_virtual_functions=8),
    "ConnectX-7": Card("MT2910 Family [ConnectX-7]", MELLANOX, 0x1021, CLASS_ETHERNET, max_virtual_functions=16),
    "ConnectX VF": Card("ConnectX Family mlx5Gen Virtual Function", MELLANOX, 0x101E, CLASS_ETHERNET),
    "I350": Card("I350 Gigabit Network Connection", INTEL, 0x1521, CLASS_ETHERNET),
    "GPU audio": Card("High Definition Audio Controller", NVIDIA, 0x22BE, 0x0403),
    "Host bridge": Card("Sky Lake-E DMI3 Registers", INTEL, 0x2020, 0x0600),
    "SATA": Card("C620 Series Chipset Family SATA Controller [AHCI mode]", INTEL, 0xA182, 0x0106),
    "RAID": Card("MegaRAID Tri-Mode SAS3508", 0x1000, 0x0016, 0x0104),
    "VGA": Card("Integrated Matrox G200eW3 Graphics Controller", 0x102B, 0x0536, 0x0300),
}
VGPU_TYPES = {kind.name: kind for card in CARDS.values() for kind in card.vgpu_types}
VGPU_CARDS = {kind.name: card for card in CARDS.values() for kind in card.vgpu_types}
