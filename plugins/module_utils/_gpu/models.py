"""NVIDIA's GPU models and their vGPU types.

A host describes only the GPUs that it serves vGPU with, and identity.py builds a model from that. MODELS is for a
GPU that has no driver yet or is in passthrough, and for the few figures that no host reports.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

from .._core.text import folded
from .layouts import ADA_48_STARTS, IRREGULAR_STARTS, MOST_TIME_SLICED, Starts, mig_instance, regular_starts

PROFILE_NAME = re.compile(r"(?:(?:grid|nvidia)_)?([a-z0-9_-]+?)-(?:([1-9])-)?([1-9][0-9]*)(?:([a-z]+)[0-9]?)?")
MEDIA_SERIES = "cme"


class VgpuType(NamedTuple):
    """`nvidia_l4-3b` is family l4, 3 GB, series b. Only a MIG type such as `grid_a100-3-20c` has compute slices."""

    family: str
    size_gb: int
    series: str
    slices: int = 0


@dataclass(frozen=True, eq=False)
class GpuModel:
    """`sizes` are the time-sliced ones in GB, and `mig` has (compute slices, GB) for each MIG type."""

    name: str
    family: str
    device_ids: tuple[str, ...]
    memory_gb: int
    sizes: tuple[int, ...] = ()
    mig: tuple[tuple[int, int], ...] = ()
    graphics: bool = False
    # How many of the first MIG types also come with the media engines.
    media_types: int = 0
    irregular_starts: Starts = field(default_factory=dict)
    # Where NVIDIA allows fewer of a type than its memory holds, by size and series.
    fewer: Mapping[tuple[int, str], int] = field(default_factory=dict)
    # Where NVIDIA asks for more MMIO space than twice the memory, rounded up to a power of two.
    mmio_gb: int = 0

    @cached_property
    def compute_slices(self) -> int:
        return max(self.mig, default=(0, 0))[0]

    def same_size_most(self, vgpu: VgpuType) -> int:
        return self.fewer.get((vgpu.size_gb, vgpu.series), min(self.memory_gb // vgpu.size_gb, MOST_TIME_SLICED))

    def starts(self, vgpu: VgpuType) -> Sequence[float]:
        """The offsets in GB that a type may take in mixed-size or MIG mode. Empty where they are not known."""
        if vgpu.slices:
            return self._instance(vgpu)[1]
        return self.irregular_starts.get(vgpu.size_gb) or regular_starts(self.memory_gb, vgpu.size_gb)

    def span(self, vgpu: VgpuType) -> float:
        """The GB that a type takes from one start on."""
        return self._instance(vgpu)[0] if vgpu.slices else vgpu.size_gb

    def sharers(self, vgpu: VgpuType) -> int:
        """How many of a type lie at one start. From Blackwell on, several take turns on one MIG instance."""
        return max(1, int(self.span(vgpu) // vgpu.size_gb))

    def types(self) -> list[VgpuType]:
        shapes = [*((0, size) for size in self.sizes), *self.mig]
        if self.graphics:
            # Cloud gaming types have no series letter.
            found = [(*shape, series) for series in ("q", "a", "") for shape in shapes]
            found += [(slices, size, "b") for slices in range(bool(self.mig) + 1) for size in (1, 2, 3)]
        else:
            found = [(*shape, MEDIA_SERIES) for shape in self.mig[: self.media_types]]
        found += [(slices, size, "c") for slices, size in shapes if size >= 4]
        return [VgpuType(self.family, size, series, slices) for slices, size, series in found]

    def has(self, vgpu: VgpuType) -> bool:
        return vgpu._replace(series=vgpu.series.removesuffix("gfx")) in self.types()

    def _instance(self, vgpu: VgpuType) -> tuple[float, Sequence[float]]:
        return mig_instance(self.memory_gb, self.compute_slices, vgpu.slices, vgpu.size_gb)


def _card(name: str, family: str, devices: str, memory_gb: int, **facts: Any) -> GpuModel:
    """Unless `sizes` is given, a card has each size that divides its memory."""
    usual: dict[str, Any] = {
        "sizes": tuple(size for size in range(1, memory_gb + 1) if memory_gb % size == 0),
        "irregular_starts": IRREGULAR_STARTS.get(memory_gb, {}),
        "graphics": True,
    }
    return GpuModel(name, family, tuple(f"10de:{device}" for device in devices.split()), memory_gb, **usual | facts)


def _seven(name: str, family: str, devices: str, parts: tuple[int, int, int, int], **facts: Any) -> GpuModel:
    """A compute card with seven MIG slices. `parts` are NVIDIA's GB for an eighth, a quarter, a half and all of it."""
    eighth, quarter, half, whole = parts
    mig = ((1, eighth), (1, quarter), (2, quarter), (3, half), (4, half), (7, whole))
    return _card(name, family, devices, whole, mig=mig, graphics=False, media_types=1, **facts)


GB_40, GB_80, GB_96 = (5, 10, 20, 40), (10, 20, 40, 80), (12, 24, 48, 96)
GB_94, GB_141 = (12, 24, 47, 94), (18, 35, 71, 141)
SIZES_A100_80 = (4, 8, 10, 16, 20, 40, 80)
SIZES_94 = (4, 6, 11, 15, 23, 47, 94)
SIZES_141, FEWER_141 = (4, 7, 8, 14, 17, 28, 35, 70, 141), {(8, "c"): 16}
PRO_6000_MIG = (
    *((1, size) for size in (2, 3, 4, 6, 8, 12, 24)),
    *((2, size) for size in (12, 16, 24, 48)),
    *((4, size) for size in (24, 32, 48, 96)),
)

MODELS = (
    _card("V100 16GB PCIe", "v100", "1db4", 16, mmio_gb=64),
    _card("V100 16GB SXM2", "v100x", "1db1", 16, mmio_gb=64),
    _card("V100 16GB FHHL", "v100l", "1db3", 16, mmio_gb=64),
    _card("V100 32GB PCIe", "v100d", "1db6", 32),
    _card("V100 32GB SXM2", "v100dx", "1db5", 32),
    _card("V100S", "v100s", "1df6", 32),
    _card("T4", "t4", "1eb8", 16),
    _card("T10", "rtx_t10", "1e37", 16),
    _card("RTX 6000", "rtx6000p", "1e78", 24),
    _card("RTX 8000", "rtx8000p", "1e78", 48, fewer={(4, "c"): 8}),
    _card("A2", "a2", "25b6", 16),
    _card("A16", "a16", "25b6", 16),
    _card("A10", "a10", "2236", 24),
    _card("A10G", "a10g", "2237", 24),
    _card("A10M", "a10m", "2238", 20),
    _card("A40", "a40", "2235", 48),
    _card("RTX A5000", "rtxa5000", "2231", 24),
    _card("RTX A5500", "rtxa5500", "2233", 24),
    _card("RTX A6000", "rtxa6000", "2230", 48),
    _card("A30", "a30", "20b7 20b9", 24, mig=((1, 6), (2, 12), (4, 24)), graphics=False, media_types=2),
    _seven("A100 40GB PCIe", "a100", "20f1 20b1", GB_40),
    _seven("A100 40GB SXM4", "a100x", "20b0", GB_40),
    _seven("A100 80GB PCIe", "a100d", "20b5 20b8", GB_80, sizes=SIZES_A100_80),
    _seven("A100 80GB SXM4", "a100dx", "20b2", GB_80, sizes=SIZES_A100_80),
    _seven("A800 40GB", "a800", "20f6", GB_40),
    _seven("A800 80GB PCIe", "a800d", "20f5 20fd", GB_80, sizes=SIZES_A100_80),
    _seven("A800 80GB SXM4", "a800dx", "20f3", GB_80, sizes=SIZES_A100_80),
    _card("L2", "l2", "27b6", 24),
    _card("L4", "l4", "27b8", 24),
    _card("L20", "l20", "26ba", 48, irregular_starts=ADA_48_STARTS),
    _card("L40", "l40", "26b5", 48, irregular_starts=ADA_48_STARTS),
    _card("L40G", "l40g", "26b8", 24),
    _card("L40S", "l40s", "26b9", 48, irregular_starts=ADA_48_STARTS),
    _card("RTX 5000 Ada Generation", "rtx5000-ada", "26b2", 32),
    _card("RTX 5880 Ada Generation", "rtx5880-ada", "26b3", 48, irregular_starts=ADA_48_STARTS),
    _card("RTX 6000 Ada Generation", "rtx6000-ada", "26b1", 48, irregular_starts=ADA_48_STARTS),
    _seven("H100 64GB SXM5", "h100xs", "2337", (8, 16, 32, 64), mmio_gb=256),
    _seven("H100 80GB PCIe", "h100", "2331", GB_80),
    _seven("H100 80GB SXM5", "h100xm", "2330 2336", GB_80),
    _seven("H100 94GB SXM5", "h100xl", "2339", GB_94, sizes=SIZES_94),
    _seven("H100 NVL", "h100l", "2321", GB_94, sizes=SIZES_94),
    _seven("H800 PCIe", "h800", "2322", GB_80),
    _seven("H800", "h800xm", "2324", GB_80),
    _seven("H800 NVL", "h800l", "233a", GB_94, sizes=SIZES_94),
    _seven("H20", "h20", "2329", GB_96),
    _seven("H20-3e", "h20x", "232c", GB_141, sizes=SIZES_141, fewer=FEWER_141),
    _seven("H200", "h200x", "2335", GB_141, sizes=SIZES_141, fewer=FEWER_141),
    _seven("H200 NVL", "h200", "233b", GB_141, sizes=SIZES_141, fewer=FEWER_141),
    _seven("GH200 96GB", "gh200", "2342", GB_96, sizes=(96,)),
    _seven("GH200 144GB", "gh200l", "2348", (18, 36, 72, 144), sizes=(144,)),
    _seven("B200", "b200x", "2901", (23, 45, 90, 180), sizes=(180,)),
    _seven("GB200", "gb200", "2941", (24, 47, 95, 189), sizes=(189,)),
    _seven("B300", "b300x", "3182", (34, 67, 135, 269), sizes=(269,)),
    _card("RTX 6000D", "rtx_6000d", "2bb9", 84, sizes=(84,), mig=((1, 42), (2, 84))),
    _card("RTX PRO 6000 Blackwell Server Edition", "rtx_pro_6000_blackwell_dc", "2bb5", 96, mig=PRO_6000_MIG),
)
MODEL_BY_FAMILY = {model.family: model for model in MODELS}


@cache
def models_of(device_id: str) -> tuple[GpuModel, ...]:
    """The A16 and the A2 share an id, and so do the RTX 6000 and 8000."""
    return tuple(model for model in MODELS if device_id in model.device_ids)


# Only the ids that stand for one model.
MODEL_BY_DEVICE = {device: model for model in MODELS for device in model.device_ids if len(models_of(device)) == 1}


def vsphere_spelling(profile: str) -> str:
    """NVIDIA's own documents write `NVIDIA L4-3B` for `nvidia_l4-3b`."""
    return folded(profile).replace(" ", "_")


@cache
def parse_vgpu(profile: str) -> VgpuType | None:
    match = PROFILE_NAME.fullmatch(vsphere_spelling(profile))
    return VgpuType(match[1], int(match[3]), match[4] or "", int(match[2] or 0)) if match else None


def framebuffer_gb(profile: str) -> int | None:
    """From the name alone, so it also serves models that the tables lack."""
    vgpu = parse_vgpu(profile)
    return vgpu.size_gb if vgpu else None


def could_serve(device_id: str, profile: str) -> bool:
    """False only where the tables know both the GPU and the family in the profile's name."""
    models, vgpu = models_of(device_id), parse_vgpu(profile)
    return not models or vgpu is None or vgpu.family not in MODEL_BY_FAMILY or any(model.has(vgpu) for model in models)


def could_exist(profile: str) -> bool:
    vgpu = parse_vgpu(profile)
    return vgpu is None or vgpu.family not in MODEL_BY_FAMILY or MODEL_BY_FAMILY[vgpu.family].has(vgpu)


def profile_names(model: GpuModel, like: str) -> list[str]:
    """Whether names begin with `grid_` or `nvidia_` depends on the driver, so these follow the name `like`."""
    prefix = "grid" if folded(like).startswith("grid") else "nvidia"
    shapes = ((f"{vgpu.slices}-" if vgpu.slices else "", vgpu) for vgpu in model.types() if vgpu.series)
    return [f"{prefix}_{vgpu.family}-{slices}{vgpu.size_gb}{vgpu.series}" for slices, vgpu in shapes]
