"""Whether vGPUs of several profiles fit together. Each profile's own figure assumes that it has the GPUs to itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from .._gpu.models import MODEL_BY_FAMILY, VgpuType, models_of, parse_vgpu
from .card import MIG, MIXED_SIZE, SAME_SIZE

GpuRow = Mapping[str, Any]
# A MIG profile's name rounds its memory up: two of 71 GB fit into 141.
MIG_ROUNDING_GB = 0.5


def competing(counts: Mapping[str, int]) -> list[dict[str, int]]:
    """The groups of profiles that run on the same GPUs: those of one model, either all MIG or all time-sliced."""
    groups: dict[tuple[str, bool], dict[str, int]] = {}
    for profile, count in counts.items():
        vgpu = _type_of(profile)
        groups.setdefault((vgpu.family, bool(vgpu.slices)), {})[profile] = count
    return [group for group in groups.values() if len(group) > 1]


def could_hold(gpus: Sequence[GpuRow], group: Mapping[str, int]) -> bool | None:
    """False only if no placement holds the group, and None if a GPU's use is not known. `gpus` are from `gpu_rows`."""
    kind = _type_of(next(iter(group)))
    own = [gpu for gpu in gpus if _may_serve(gpu, kind)]
    if any(gpu["free_gb"] is None or gpu["mode"] is None for gpu in own):
        return None
    by_size: Counter[int] = Counter()
    for profile, count in group.items():
        by_size[_type_of(profile).size_gb] += count
    left = _after_filling([gpu for gpu in own if gpu["mode"] == SAME_SIZE], by_size)
    rounding = MIG_ROUNDING_GB if kind.slices else 0
    free = sum(gpu["free_gb"] + rounding * len(gpu["vms"]) for gpu in own if gpu["mode"] != SAME_SIZE)
    return bool(sum((size - rounding) * count for size, count in left.items()) <= free)


def _after_filling(same_size_gpus: Sequence[GpuRow], by_size: Counter[int]) -> Counter[int]:
    """GPUs that are locked to a size come first. Each idle one then takes the size that fills it most."""
    for gpu in sorted(same_size_gpus, key=lambda gpu: gpu["locked_to_size_gb"] is None):
        sizes = [size for size in by_size if gpu["locked_to_size_gb"] in (None, size)]
        choices = [(size, min(by_size[size], gpu["free_gb"] // size)) for size in sizes]
        size, count = max(choices, key=lambda choice: choice[0] * choice[1], default=(0, 0))
        by_size = by_size - Counter({size: count})
    return by_size


def _may_serve(gpu: GpuRow, vgpu: VgpuType) -> bool:
    """A model that the tables lack is assumed to."""
    families = {model.family for model in models_of(gpu["id"])}
    is_of_family = not families or vgpu.family in families or vgpu.family not in MODEL_BY_FAMILY
    return is_of_family and gpu["mode"] in ((None, MIG) if vgpu.slices else (None, SAME_SIZE, MIXED_SIZE))


def _type_of(profile: str) -> VgpuType:
    return parse_vgpu(profile) or VgpuType(profile, 0, "")
