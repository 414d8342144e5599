"""Each GPU with its VMs, and how much of its memory is used, free and stranded."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._core.text import natural_key
from .._vcenter.vm import users_of
from .card import SAME_SIZE, Card, room_on
from .load import Gpu, HostLoad

MODE_WHEN_UNUSABLE = {"passthrough": "passthrough", "not_shared_direct": "shared", "no_driver": "no_driver"}


def gpu_rows(loads: Iterable[HostLoad]) -> list[dict[str, Any]]:
    def order(load: HostLoad) -> tuple[Any, ...]:
        cluster = load.host.ref.cluster_name
        return cluster is None, natural_key(cluster or ""), natural_key(load.host.name)

    return [_row(load, gpu) for load in sorted(loads, key=order) for gpu in load.gpus]


def _row(load: HostLoad, gpu: Gpu) -> dict[str, Any]:
    card, device, cluster = gpu.card, gpu.device, load.host.ref.cluster
    tenants = gpu.tenants or [(vm, ()) for vm in users_of(device, load.vms)]
    memory = card.model.memory_gb if card.model else round((device.memory_mb or 0) / 1024) or None
    used = _used_gb(card, memory, bool(tenants) or device.address in load.taken_addresses)
    if load.host.unread_vms and card.unusable == "passthrough" and not used:
        used = None
    free = None if memory is None or used is None else max(0, memory - used)
    stranded, problem = _stranded_gb(load, card, free)
    return {
        "cluster": cluster.name if cluster else None,
        "cluster_moid": cluster.moid if cluster else None,
        "host": load.host.name,
        "host_moid": load.host.moid,
        "in_maintenance": load.host.in_maintenance,
        "address": device.address,
        "id": device.id,
        "name": device.name,
        "model": card.model.name if card.model else None,
        "mode": MODE_WHEN_UNUSABLE[card.unusable] if card.unusable else card.mode,
        "vms": [
            {**vm.identity(), "vgpu_profiles": list(profiles)}
            for vm, profiles in sorted(tenants, key=lambda tenant: natural_key(tenant[0].name))
        ],
        "memory_gb": memory,
        "used_gb": used,
        "free_gb": free,
        "stranded_gb": stranded,
        "locked_to_size_gb": card.residents[0].size_gb if card.mode == SAME_SIZE and card.residents else None,
        "problem": problem,
    }


def _used_gb(card: Card, memory_gb: int | None, has_vms: bool) -> int | None:
    if card.unusable and has_vms:
        return memory_gb if card.unusable == "passthrough" else None
    return None if card.doubt else card.used_gb


def _stranded_gb(load: HostLoad, card: Card, free_gb: int | None) -> tuple[int | None, str | None]:
    """The free memory that no further vGPU can take, or else why that is not known."""
    if free_gb is None:
        return None, card.doubt or "vCenter does not say how much of this GPU's memory is free"
    if card.unusable:
        return (0 if card.unusable == "passthrough" else free_gb), None
    if not card.residents or not free_gb:
        return 0, None
    types = {vgpu for vgpu in map(load.type_of, load.offered) if vgpu and vgpu.family == card.residents[0].family}
    rooms = [(room_on(card, vgpu), vgpu.size_gb) for vgpu in sorted(types.union(card.residents))]
    usable = max(room.low * size for room, size in rooms)
    problem = next((room.problem for room, size in rooms if room.problem), None)
    if usable >= free_gb or not any(room.high for room, size in rooms) or (card.mode == SAME_SIZE and not problem):
        return max(0, free_gb - usable), None
    return None, problem or "the stranded memory depends on which vGPU sizes start next"
