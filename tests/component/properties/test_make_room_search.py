"""make_room_for's plans against exhaustive search. The benchmark has the figures for more fleets."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.room_search import SEARCH_EFFORT
from ansible_collections.gpuops.vsphere.tests.bench.exhaustive_room import compare, random_case


@pytest.mark.parametrize(("kind", "fleets"), [({}, 200), ({"classes": True}, 200), ({"mixed": True}, 100)])
def test_a_plan_always_holds_and_is_nearly_always_the_shortest(kind, fleets):
    outcomes = {seed: compare(random_case(seed, **kind), (SEARCH_EFFORT, 0)) for seed in range(fleets)}
    assert [seed for seed, pair in outcomes.items() if not all(outcome.holds for outcome in pair)] == []
    possible = [searched for searched, greedy in outcomes.values() if searched.best is not None]
    assert len(possible) > fleets / 5
    assert sum(outcome.planned == outcome.best for outcome in possible) >= 0.8 * len(possible)
