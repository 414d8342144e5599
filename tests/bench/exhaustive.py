"""The best consolidation of small random fleets, found by trying every set of hosts."""

from __future__ import annotations

import random
from collections.abc import Sequence
from itertools import combinations

from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.packing import Bin, hosts_to_empty

Outcome = tuple[int, int]


def random_bins(seed: int, equal_hosts: bool = False) -> list[Bin]:
    """Two to ten hosts with one to four GPUs. A tenth of those with VMs cannot be evacuated."""
    chance = random.Random(seed)
    per_gpu, gpus, busy = chance.choice((2, 3, 4, 6, 8)), chance.randint(1, 4), chance.uniform(0.3, 1)
    bins = []
    for number in range(chance.randint(2, 10)):
        slots = per_gpu * (gpus if equal_hosts else chance.randint(1, 4))
        used = round(slots * chance.uniform(0, busy))
        bins.append(Bin(f"host-{number}", used, slots - used, bool(used) and chance.random() < 0.1))
    return bins


def ragged_bins(seed: int) -> list[Bin]:
    """The hard case: six to ten hosts with any number of slots up to 32, as reservations and other profiles leave."""
    chance = random.Random(seed)
    sizes = [chance.randint(1, 32) for number in range(chance.randint(6, 10))]
    used = [chance.randint(0, size) for size in sizes]
    return [Bin(f"host-{number}", used[number], size - used[number]) for number, size in enumerate(sizes)]


def planned(bins: Sequence[Bin], max_moves: int | None = None) -> Outcome:
    """The hosts still in use, and the moves."""
    emptied = hosts_to_empty(bins, max_moves)
    return len(bins) - len(emptied), sum(item.used for item in emptied)


def optimum(bins: Sequence[Bin], max_moves: int | None = None) -> Outcome:
    total = sum(item.used for item in bins)
    pinned = {item for item in bins if item.pinned}
    outcomes = (
        (count, total - sum(item.used for item in kept))
        for count in range(len(bins) + 1)
        for kept in combinations(bins, count)
        if pinned.issubset(kept) and sum(item.used + item.free for item in kept) >= total
    )
    return min(outcome for outcome in outcomes if max_moves is None or outcome[1] <= max_moves)
