"""Cuts a rollout of four hosts off at every write in turn, and lets a run from a clean controller finish it."""

from __future__ import annotations

from itertools import product

import pytest

from ansible_collections.gpuops.vsphere.tests.support.faults import one_in
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER
from ansible_collections.gpuops.vsphere.tests.support.rollout import (
    DECLARED,
    FOUR,
    RolloutFailed,
    busy_fleet,
    end_state,
    run_rollout,
)

# Each test takes every fourth write, so that the sweep spreads over the cores.
SHARES = 4


def sweep(start_vcenter, lands, share, budget):
    declared = {**DECLARED, "pinned_vms": "shutdown", "max_unavailable": budget}
    undisturbed = start_vcenter(busy_fleet())
    run_rollout(**declared)
    expected = end_state(undisturbed)
    assert (undisturbed.reboots, expected["journals"]) == (dict.fromkeys(FOUR, 1), [])
    assert [name for name, (running, hard_stops) in expected["vms"].items() if not running] == [
        "off-esx01",
        "off-esx02",
    ]
    assert undisturbed.peak_hosts_out(CLUSTER) == budget

    for number in range(1 + share, len(undisturbed.writes) + 1, SHARES):
        vcenter = start_vcenter(busy_fleet())
        cut = vcenter.cut_at_write(number, lands=lands)
        with pytest.raises(RolloutFailed):
            run_rollout(**declared)
        vcenter.restore()
        at_once = number % 2 == lands
        if not at_once:
            vcenter.clock.advance(601)
        run_rollout(**declared, take_over=at_once)
        vcenter.settle()
        where = f"write {number}: {cut.request.call} on {cut.request.target}"
        assert end_state(vcenter) == expected, where
        assert vcenter.peak_hosts_out(CLUSTER) <= budget, where


@pytest.mark.parametrize(("share", "lands"), one_in(5, list(product(range(SHARES), [False, True]))))
def test_one_host_at_a_time_beside_one_that_is_held(start_vcenter, lands, share):
    sweep(start_vcenter, lands, share, budget=2)


def test_two_hosts_in_parallel(start_vcenter):
    sweep(start_vcenter, lands=True, share=1, budget=3)
