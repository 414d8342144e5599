"""Which model a host's GPU is. What the host reports comes first, so a card that no table knows has a model too."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache

from .._vcenter.device import PciDevice
from .._vcenter.host import Host, VgpuOffer
from .models import GpuModel, VgpuType, models_of, parse_vgpu

Offers = tuple[tuple[str, VgpuOffer], ...]


def model_of(host: Host, gpu: PciDevice) -> GpuModel | None:
    """None for a GPU that neither the host nor the tables describe, or that may be one of two models."""
    offers = tuple(item for item in host.vgpu_offers.items() if item[1].device_id == gpu.id)
    candidates = _candidates(gpu.id, gpu.memory_mb or 0, offers, host.vgpu_profiles)
    if len(candidates) < 2:
        return next(iter(candidates), None)
    # The PCI name may be "GA107GL [A2 / A16]", where the driver's is "NVIDIA A2".
    for name in (gpu.name, *gpu.other_names):
        named = [model for model in candidates if re.search(rf"(?i){re.escape(model.name)}(?![0-9])", name)]
        if len(named) == 1:
            return named[0]
    return None


def unnamed_types(host: Host, models: Mapping[str, GpuModel | None]) -> dict[str, VgpuType]:
    """The time-sliced profiles whose names give no size, with the host's size. `models` are by PCI id."""
    return {
        name: VgpuType(model.family, offer.size_gb, name)
        for name, offer in host.vgpu_offers.items()
        if parse_vgpu(name) is None and offer.size_gb and not offer.mig and (model := models.get(offer.device_id))
    }


@cache
def _candidates(device_id: str, memory_mb: int, offers: Offers, profiles: tuple[str, ...]) -> Sequence[GpuModel]:
    known = models_of(device_id)
    names = [name for name, offer in offers] or profiles
    types = list(filter(None, map(parse_vgpu, names)))
    families = dict.fromkeys(vgpu.family for vgpu in types)
    if offered := [model for model in known if model.family in families]:
        return offered
    if not offers or (known and not families):
        return known
    if not families:
        memory_gb = max(memory_mb // 1024, *(offer.size_gb for name, offer in offers))
        return [GpuModel(device_id, device_id, (device_id,), memory_gb)] if memory_gb else []
    return [_reported(device_id, memory_mb, [vgpu for vgpu in types if vgpu.family == family]) for family in families]


def _reported(device_id: str, memory_mb: int, types: Sequence[VgpuType]) -> GpuModel:
    """The largest type is the whole card. The memory that the host gives may lack what ECC takes."""
    family = types[0].family
    memory_gb = max(memory_mb // 1024, *(vgpu.size_gb for vgpu in types))
    mig = tuple(sorted({(vgpu.slices, vgpu.size_gb) for vgpu in types if vgpu.slices}))
    return GpuModel(family.upper().replace("_", " "), family, (device_id,), memory_gb, mig=mig)
