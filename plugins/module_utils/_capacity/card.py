"""How many more vGPUs of a type one GPU takes.

vCenter says which VMs are on a GPU, but not where in its memory they lie. So every answer is a pair of bounds that
hold for any layout, and a figure is known only where the two meet.
"""

from __future__ import annotations

from collections import Counter
from functools import cache
from typing import NamedTuple

from .._gpu.models import MEDIA_SERIES, GpuModel, VgpuType

SAME_SIZE, MIXED_SIZE, MIG = "same_size", "mixed_size", "mig"
UNBOUNDED = 1_000_000
UNKNOWN_MODEL = "the host does not describe this GPU model, and it is not in the collection's tables"


class Card(NamedTuple):
    """A GPU without its identity, so that equal GPUs share one calculation.

    `unusable` says why it serves no vGPU at all. `mode` is None where the host does not tell. With `one_type` it holds
    one exact type, not one size. `doubt` says why there may be more on it than `residents`.
    """

    model: GpuModel | None
    unusable: str | None = None
    mode: str | None = None
    one_type: bool = False
    residents: tuple[VgpuType, ...] = ()
    doubt: str | None = None

    @property
    def used_gb(self) -> int:
        return sum(resident.size_gb for resident in self.residents)

    def with_one_more(self, vgpu: VgpuType) -> Card:
        return self._replace(residents=tuple(sorted((*self.residents, vgpu))))


class Room(NamedTuple):
    """Between `low` and `high` more fit, and `most` if nothing ran. `problem` explains a gap, `zero_reason` a zero."""

    low: int
    high: int
    most: int | None
    zero_reason: str | None = None
    problem: str | None = None

    @property
    def exact(self) -> int | None:
        return self.low if self.low == self.high else None


def no_room(reason: str) -> Room:
    return Room(0, 0, 0, reason)


def unknown_room(problem: str) -> Room:
    return Room(0, UNBOUNDED, None, problem=problem)


@cache
def room_on(card: Card, vgpu: VgpuType) -> Room:
    if card.unusable:
        return no_room(card.unusable)
    if card.model is None:
        return unknown_room(UNKNOWN_MODEL)
    if card.mode is None:
        return unknown_room("the host does not say which of its idle GPUs are in MIG mode")
    if bool(vgpu.slices) != (card.mode == MIG):
        return no_room("other_mode")
    room = (_same_size if card.mode == SAME_SIZE else _placed)(card, card.model, vgpu)
    return room._replace(low=0, problem=card.doubt) if card.doubt and room.high else room


def most_lost(card: Card, started: VgpuType, watched: VgpuType) -> int:
    """The most slots of `watched` that this GPU loses by taking one `started`."""
    before = room_on(card, watched).high
    if card.model is None or card.mode is None:
        return before
    if card.mode == SAME_SIZE:
        return min(before, 1) if _may_share(card, started, watched) else before
    if MEDIA_SERIES == started.series == watched.series:
        return before
    return min(before, _most_overlapped(card.model, started, watched) * card.model.sharers(watched))


def _may_share(card: Card, one: VgpuType, other: VgpuType) -> bool:
    return one == other if card.one_type else one.size_gb == other.size_gb


def _same_size(card: Card, model: GpuModel, vgpu: VgpuType) -> Room:
    most = model.same_size_most(vgpu)
    if all(_may_share(card, resident, vgpu) for resident in card.residents):
        left = max(0, most - len(card.residents))
        return Room(left, left, most, None if left else "full")
    has_space = len(card.residents) < model.same_size_most(card.residents[0])
    return Room(0, 0, most, "locked_to_another_size" if has_space else "full")


def _placed(card: Card, model: GpuModel, vgpu: VgpuType) -> Room:
    """Mixed-size and MIG mode: each type has fixed places, and those of one type do not overlap each other."""
    places, sharers = len(model.starts(vgpu)), model.sharers(vgpu)
    if not places or not all(model.starts(resident) for resident in card.residents):
        return unknown_room(f"the collection's tables do not say where the {model.name} places a vGPU of this size")
    others = Counter(item._replace(series="") for item in card.residents)
    twins = others.pop(vgpu._replace(series=""), 0)
    # At best the others share as few places as they can, and at worst each has its own.
    packed = {other: -(-count // model.sharers(other)) for other, count in others.items()}
    memory_left = model.memory_gb - sum(model.span(other) * count for other, count in packed.items())
    limits = [places, int(memory_left // model.span(vgpu))]
    if vgpu.slices:
        limits.append(
            (model.compute_slices - sum(item.slices * count for item, count in packed.items())) // vgpu.slices
        )
    most, high = places * sharers, max(0, min(limits) * sharers - twins)
    if vgpu.series == MEDIA_SERIES:
        most, high = 1, min(high, int(all(item.series != MEDIA_SERIES for item in card.residents)))
    clear = places - sum(_most_overlapped(model, other, vgpu) * count for other, count in others.items())
    low = max(0, min(high, clear * sharers - twins))
    kind = "MIG" if card.mode == MIG else "mixed-size"
    problem = f"vCenter does not reveal the layout of an occupied {kind} GPU" if low < high else None
    return Room(low, high, most, None if high else "full", problem)


@cache
def _most_overlapped(model: GpuModel, resident: VgpuType, vgpu: VgpuType) -> int:
    places, taken, needed = model.starts(vgpu), model.span(resident), model.span(vgpu)
    overlaps = (
        sum(place < start + taken and start < place + needed for place in places) for start in model.starts(resident)
    )
    return max(overlaps, default=UNBOUNDED)
