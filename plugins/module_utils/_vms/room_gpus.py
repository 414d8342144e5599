"""On which of its GPUs a host puts one more vGPU.

A vMotion names a host, and the host picks the GPU. Where its assignment policy leaves a choice, every outcome is kept,
and a plan counts only on what holds in all of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache

from .._capacity.card import Card, no_room, room_on
from .._capacity.estimate import is_of_family
from .._gpu.models import MEDIA_SERIES, VgpuType

# In the order of `layout_of`, since it makes no difference which of two equal GPUs is which.
Layout = tuple["GpuState", ...]


class GpuState:
    """A Card of which there is only one object, so that a search compares by identity and works each step out once."""

    def __init__(self, card: Card) -> None:
        self.card, self.vgpus, self.used_gb = card, len(card.residents), card.used_gb
        self._rooms: dict[VgpuType, tuple[int, int]] = {}
        self._plus: dict[VgpuType, GpuState] = {}
        self._minus: dict[VgpuType, GpuState] = {}

    def room(self, vgpu: VgpuType) -> tuple[int, int]:
        """How many more certainly fit, and how many may."""
        if vgpu not in self._rooms:
            room = room_on(self.card, vgpu) if is_of_family(self.card, vgpu) else no_room("no_device")
            self._rooms[vgpu] = room.low, room.high
        return self._rooms[vgpu]

    def plus(self, vgpu: VgpuType) -> GpuState:
        if vgpu not in self._plus:
            self._plus[vgpu] = state_of(self.card.with_one_more(vgpu))
        return self._plus[vgpu]

    def minus(self, vgpu: VgpuType) -> GpuState:
        if vgpu not in self._minus:
            residents = list(self.card.residents)
            residents.remove(_plain(self.card, vgpu))
            self._minus[vgpu] = state_of(self.card._replace(residents=tuple(residents)))
        return self._minus[vgpu]


only_state = cache(GpuState)


def state_of(card: Card) -> GpuState:
    return only_state(card._replace(residents=tuple(sorted(_plain(card, item) for item in card.residents))))


def _plain(card: Card, vgpu: VgpuType) -> VgpuType:
    """Without its series, where that does not limit what else fits."""
    return vgpu if card.one_type or vgpu.series == MEDIA_SERIES else vgpu._replace(series="")


def layout_of(gpus: Iterable[GpuState]) -> Layout:
    return tuple(sorted(gpus, key=id))


def picks(gpus: Sequence[GpuState], vgpu: VgpuType, policy: str | None) -> set[GpuState]:
    """The GPUs that the host may pick. Empty unless one certainly has room.

    The fullest or the emptiest GPU may mean by VMs or by memory, so both count.
    """
    possible = [gpu for gpu in gpus if gpu.room(vgpu)[1]]
    certain = [gpu for gpu in possible if gpu.room(vgpu)[0]]
    if not certain:
        return set()
    if len(possible) == 1 or policy not in ("consolidation", "performance"):
        return set(possible)
    sign = -1 if policy == "consolidation" else 1
    vgpus, used_gb = min(sign * gpu.vgpus for gpu in certain), min(sign * gpu.used_gb for gpu in certain)
    return {gpu for gpu in possible if sign * gpu.vgpus <= vgpus or sign * gpu.used_gb <= used_gb}


def with_vgpu(gpus: Sequence[GpuState], picked: GpuState, vgpu: VgpuType) -> Layout:
    after = list(gpus)
    after[after.index(picked)] = picked.plus(vgpu)
    return layout_of(after)


def after_reserving(layout: Layout, reserved: Iterable[VgpuType], policy: str | None) -> set[Layout]:
    """A reservation takes room as a running VM does, as far as there is any."""
    layouts = {layout}
    for vgpu in reserved:
        layouts = {after for gpus in layouts for after in _outcomes(gpus, vgpu, policy) or [gpus]}
    return layouts


@cache
def vms_that_fit(layout: Layout, vgpus: tuple[VgpuType, ...], policy: str | None) -> int:
    """For VMs with vGPUs of several sizes, which take room from each other. They may start in either order."""
    outcomes: set[Layout] = set()
    for order in (vgpus, vgpus[::-1]):
        layouts = {layout}
        for vgpu in order:
            found = [_outcomes(gpus, vgpu, policy) for gpus in layouts]
            if not all(found):
                return 0
            layouts = {after for group in found for after in group}
        outcomes |= layouts
    return 1 + min(vms_that_fit(after, vgpus, policy) for after in outcomes)


def _outcomes(layout: Layout, vgpu: VgpuType, policy: str | None) -> list[Layout]:
    return [with_vgpu(layout, picked, vgpu) for picked in picks(layout, vgpu, policy)]
