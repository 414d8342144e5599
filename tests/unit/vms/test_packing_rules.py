from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.estimate import estimate_host
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.rows import Subject
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.consolidation import plan_moves, seat
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.packing import hosts_to_empty
from ansible_collections.gpuops.vsphere.tests.bench.exhaustive import optimum, planned, ragged_bins, random_bins
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import host_with, loads_of

PROFILE = "nvidia_l4-24q"


@pytest.mark.parametrize("max_moves", [None, 5])
@pytest.mark.parametrize("equal_hosts", [True, False])
def test_plans_equal_exhaustive_search(equal_hosts, max_moves):
    for seed in range(300):
        bins = random_bins(seed, equal_hosts)
        assert planned(bins, max_moves) == optimum(bins, max_moves), seed
        assert not any(item.pinned for item in hosts_to_empty(bins, max_moves))


def test_ragged_fleets_get_the_fewest_hosts_and_nearly_always_the_fewest_moves():
    pairs = [(planned(bins), optimum(bins)) for bins in map(ragged_bins, range(1000))]
    assert all(ours[0] == best[0] and ours[1] >= best[1] for ours, best in pairs)
    assert sum(ours != best for ours, best in pairs) <= 2


def moves_for(used, slots):
    hosts = (host_with(key, *[["24q"]] * used[key], *[[]] * (slots[key] - used[key])) for key in slots)
    return plan_moves(
        [seat(load, PROFILE, estimate_host(load, Subject(None, PROFILE)), {}) for load in loads_of(*hosts)]
    )


def test_moves_fit_and_free_hosts_and_leave_nothing_to_do():
    for seed in range(100):
        bins = ragged_bins(seed)
        used, slots = {item.key: item.used for item in bins}, {item.key: item.slots for item in bins}
        in_use, moves = sum(map(bool, used.values())), moves_for(used, slots)
        for move in moves:
            used[move.source.name] -= 1
            used[move.destination.name] += 1
            assert used[move.destination.name] <= slots[move.destination.name]
        assert not any(used[move.source.name] for move in moves)
        assert (sum(map(bool, used.values())) < in_use) == bool(moves)
        assert moves_for(used, slots) == []
