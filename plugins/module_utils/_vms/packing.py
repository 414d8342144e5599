"""Which hosts to empty so that equal VMs end up on the fewest hosts, with few moves.

Emptying a host takes all its slots out of the cluster, so a set of hosts can be emptied if their slots together are no
more than the cluster's free slots. The smallest hosts therefore give the most that can be emptied, exactly. Choosing
that many with the fewest VMs on them is a knapsack problem, which is solved here by pricing and swapping.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

PRICE_PRECISION = 1e-4


class Bin(NamedTuple):
    """A host with `used` VMs and room for `free` more. A `pinned` one cannot be emptied."""

    key: str
    used: int
    free: int
    pinned: bool = False

    @property
    def slots(self) -> int:
        return self.used + self.free


def hosts_to_empty(bins: Sequence[Bin], max_moves: int | None = None) -> list[Bin]:
    """The hosts that end up without VMs, including those that have none and get none. Ties go to later hosts."""
    candidates = [item for item in reversed(bins) if not item.pinned]
    spare = sum(item.free for item in bins)
    best = [item for item in candidates if not item.used]
    low, high = len(best), bisect_right(list(accumulate(sorted(item.slots for item in candidates))), spare)
    while low < high:
        count = high if max_moves is None else (low + high + 1) // 2
        chosen = _cheapest(candidates, count, spare)
        if max_moves is None or sum(item.used for item in chosen) <= max_moves:
            best, low = chosen, count
        else:
            high = count - 1
    return best


def _cheapest(candidates: Sequence[Bin], count: int, spare: int) -> list[Bin]:
    """Raises the price of a slot, in moves, until the cheapest `count` hosts give up no more than `spare` slots."""
    chosen = sorted(candidates, key=lambda item: (item.slots, item.used))[:count]
    too_low, enough = 0.0, 1.0
    while enough - too_low > PRICE_PRECISION:
        price = (too_low + enough) / 2
        trial = _at_price(candidates, price)[:count]
        if sum(item.slots for item in trial) <= spare:
            chosen, enough = trial, price
        else:
            too_low = price
    return _swapped(chosen, candidates, spare)


def _at_price(candidates: Sequence[Bin], price: float) -> list[Bin]:
    return sorted(candidates, key=lambda item: ((1 - price) * item.used + price * item.slots, item.slots))


def _emptier(one: Bin, other: Bin) -> Bin:
    return other if other.used < one.used else one


def _swapped(chosen: Sequence[Bin], candidates: Sequence[Bin], spare: int) -> list[Bin]:
    """Trades one chosen host for another with fewer VMs, for as long as that fits."""
    inside = list(chosen)
    while True:
        taken = set(inside)
        outside = sorted((item for item in candidates if item not in taken), key=lambda item: item.slots)
        sizes = [item.slots for item in outside]
        emptiest = list(accumulate(outside, _emptier))
        left = spare - sum(item.slots for item in inside)
        swaps = [(item, emptiest[end - 1]) for item in inside if (end := bisect_right(sizes, item.slots + left))]
        swaps = [(old, new) for old, new in swaps if new.used < old.used]
        if not swaps:
            return inside
        old, new = max(swaps, key=lambda swap: (swap[0].used - swap[1].used, swap[0].slots - swap[1].slots))
        inside[inside.index(old)] = new
