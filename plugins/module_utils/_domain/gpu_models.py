"""NVIDIA's GPU models and their vGPU types, from the vGPU and AI Enterprise user guides.

To add a model, add a line to MODELS. A model that is missing here has unknown capacity, and nothing else is affected.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from .text import folded

PROFILE_NAME = re.compile(r"(?:(?:grid|nvidia)[_ ])?([a-z0-9_-]+?)-(?:([1-9])-)?([0-9]+)([a-z]+)[0-9]?")


class VgpuType(NamedTuple):
    """`nvidia_l4-3b` is family l4, 3 GB, series b. Only a MIG type such as `grid_a100-3-20c` has compute slices."""

    family: str
    size_gb: int
    series: str
    slices: int = 0


# For each framebuffer, where a vGPU of each size may start in mixed-size mode. All in GB.
MIXED_SIZE_STARTS: Mapping[int, Mapping[int, Sequence[int]]] = {
    24: {
        **{size: range(0, 24, size) for size in (3, 6, 12, 24)},
        1: (0, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 17, 18, 20, 21, 23),
        2: (0, 4, 6, 10, 12, 16, 18, 22),
        4: (0, 8, 12, 20),
        8: (0, 16),
    },
    40: {
        **{size: range(0, 40, size) for size in (5, 10, 20, 40)},
        4: (0, 6, 10, 16, 20, 26, 30, 36),
        8: (0, 12, 20, 32),
    },
    48: {
        **{size: range(0, 48, size) for size in (3, 6, 12, 24, 48)},
        1: (0, 5, 6, 11, 12, 17, 18, 23, 24, 29, 30, 35, 36, 41, 42, 47),
        2: (0, 4, 6, 10, 12, 16, 18, 22, 24, 28, 30, 34, 36, 40, 42, 46),
        4: (0, 8, 12, 20, 24, 32, 36, 44),
        8: (0, 16, 24, 40),
        16: (0, 32),
    },
    80: {
        **{size: range(0, 80, size) for size in (5, 10, 20, 40, 80)},
        4: (0, 6, 10, 16, 20, 26, 30, 36, 40, 46, 50, 56, 60, 66, 70, 76),
        8: (0, 12, 20, 32, 40, 52, 60, 72),
        16: (0, 24, 40, 64),
    },
}

# For each MIG instance, as (compute slices, memory slices), the memory slices at which it may start.
FOUR_SLICES = {(1, 1): (0, 1, 2, 3), (2, 2): (0, 2), (4, 4): (0,)}
SEVEN_SLICES = {
    (1, 1): (0, 1, 2, 3, 4, 5, 6),
    (1, 2): (0, 2, 4, 6),
    (2, 2): (0, 2, 4),
    (3, 4): (0, 4),
    (4, 4): (0,),
    (7, 8): (0,),
}
MOST_TIME_SLICED = 32
MEDIA_SERIES = "cme"


@dataclass(frozen=True, eq=False)
class GpuModel:
    """`series` holds the time-sliced sizes in GB for each series letter."""

    name: str
    family: str
    device_ids: tuple[str, ...]
    memory_gb: int
    series: Mapping[str, tuple[int, ...]]
    mig: Mapping[tuple[int, int], tuple[int, ...]] = field(default_factory=dict)

    @property
    def compute_slices(self) -> int:
        return max(self.mig, default=(0, 0))[0]

    def same_size_most(self, vgpu: VgpuType) -> int | None:
        """None for a size that the tables lack. A new series of a known size holds as many as the others."""
        known = any(vgpu.size_gb in sizes for sizes in self.series.values())
        return min(self.memory_gb // vgpu.size_gb, MOST_TIME_SLICED) if known else None

    def starts(self, vgpu: VgpuType) -> Sequence[int]:
        """The offsets in GB that a type may take in mixed-size or MIG mode. Empty where the tables lack it."""
        if not vgpu.slices:
            return MIXED_SIZE_STARTS.get(self.memory_gb, {}).get(vgpu.size_gb, ())
        shapes = {(slices, width * self._slice_gb): starts for (slices, width), starts in self.mig.items()}
        return [start * self._slice_gb for start in shapes.get((vgpu.slices, vgpu.size_gb), ())]

    def types(self) -> list[VgpuType]:
        shapes = [(width * self._slice_gb, slices) for slices, width in self.mig]
        return [
            *(VgpuType(self.family, size, letter) for letter, sizes in self.series.items() for size in sizes),
            *(VgpuType(self.family, size, "c", slices) for size, slices in shapes),
            *(VgpuType(self.family, size, MEDIA_SERIES, slices) for size, slices in shapes[:1]),
        ]

    @property
    def _slice_gb(self) -> int:
        return self.memory_gb // max(self.mig)[1]


def _graphics_card(*sizes: int) -> dict[str, tuple[int, ...]]:
    desktop, compute = tuple(size for size in sizes if size <= 3), tuple(size for size in sizes if size >= 4)
    return {"q": sizes, "a": sizes, "b": desktop, "c": compute}


A100_40 = {"c": (4, 5, 8, 10, 20, 40)}
A100_80 = {"c": (4, 8, 10, 16, 20, 40, 80)}
H100_80 = {"c": (4, 5, 8, 10, 16, 20, 40, 80)}

MODELS = (
    GpuModel("T4", "t4", ("10de:1eb8",), 16, _graphics_card(1, 2, 4, 8, 16)),
    GpuModel("L4", "l4", ("10de:27b8",), 24, _graphics_card(1, 2, 3, 4, 6, 8, 12, 24)),
    GpuModel("L40S", "l40s", ("10de:26b9",), 48, _graphics_card(1, 2, 3, 4, 6, 8, 12, 16, 24, 48)),
    GpuModel("A30", "a30", ("10de:20b7",), 24, {"c": (4, 6, 8, 12, 24)}, FOUR_SLICES),
    GpuModel("A100 40GB PCIe", "a100", ("10de:20f1", "10de:20b1"), 40, A100_40, SEVEN_SLICES),
    GpuModel("A100 40GB SXM4", "a100x", ("10de:20b0",), 40, A100_40, SEVEN_SLICES),
    GpuModel("A100 80GB PCIe", "a100d", ("10de:20b5",), 80, A100_80, SEVEN_SLICES),
    GpuModel("A100 80GB SXM4", "a100dx", ("10de:20b2",), 80, A100_80, SEVEN_SLICES),
    GpuModel("H100 80GB PCIe", "h100", ("10de:2331",), 80, H100_80, SEVEN_SLICES),
    GpuModel("H100 80GB SXM5", "h100xm", ("10de:2330",), 80, H100_80, SEVEN_SLICES),
)
MODEL_BY_DEVICE = {device: model for model in MODELS for device in model.device_ids}
MODEL_BY_FAMILY = {model.family: model for model in MODELS}


@cache
def parse_vgpu(profile: str) -> VgpuType | None:
    match = PROFILE_NAME.fullmatch(folded(profile))
    return VgpuType(match[1], int(match[3]), match[4], int(match[2] or 0)) if match else None


def framebuffer_gb(profile: str) -> int | None:
    """From the name alone, so it also serves models that the tables lack."""
    vgpu = parse_vgpu(profile)
    return (vgpu.size_gb or None) if vgpu else None


def could_serve(device_id: str, profile: str) -> bool:
    """False only where the tables know both the GPU and the family in the profile's name."""
    model, vgpu = MODEL_BY_DEVICE.get(device_id), parse_vgpu(profile)
    return model is None or vgpu is None or vgpu.family not in MODEL_BY_FAMILY or vgpu in model.types()


def could_exist(profile: str) -> bool:
    vgpu = parse_vgpu(profile)
    return vgpu is None or vgpu.family not in MODEL_BY_FAMILY or vgpu in MODEL_BY_FAMILY[vgpu.family].types()


def profile_names(model: GpuModel, like: str) -> list[str]:
    """Whether names begin with `grid_` or `nvidia_` depends on the driver, so these follow the name `like`."""
    prefix = "grid" if folded(like).startswith("grid") else "nvidia"
    shapes = ((f"{vgpu.slices}-" if vgpu.slices else "", vgpu) for vgpu in model.types())
    return [f"{prefix}_{vgpu.family}-{slices}{vgpu.size_gb}{vgpu.series}" for slices, vgpu in shapes]
