"""The slot check of gpu_shift, on the lab's figures."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import shift_slots, shifts
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

CLASS = {"name": "l4", "cpu_count": 2, "memory_mb": 4096, "memory_reservation": 100, "vgpus": ["nvidia_l4-12c"]}
ROOM_FOR_FOUR = fleet(host(graphics="sharedDirect"), cluster={"supervisor": True}, vm_classes=[CLASS])


def scalings(*sizes, **more):
    """One cluster for each size, whose pool has one node now."""
    pools = [
        {"namespace": "ml", "workload_cluster": f"c{index}", "name": "gpu", "replicas": size, **more}
        for index, size in enumerate(sizes)
    ]
    calls = shifts.chosen({"cluster": CLUSTER, "name": "night", "shifts": {"night": {"node_pools": pools}}})
    pool = {"name": "gpu", "vm_class": "l4", "replicas": 1, "ready_replicas": 1}
    clusters = [{"name": item["workload_cluster"], "ready": True, "node_pools": [pool]} for item in pools]
    return shifts.scalings(calls["node_pools"], {"results": [{"clusters": clusters}] * len(pools)})


@pytest.mark.parametrize(
    ("planned", "asked", "fails", "warns"),
    [
        (scalings(3, 3), "fail", False, False),
        (scalings(3, 4), "fail", True, False),
        (scalings(6), "warn", False, True),
        (scalings(6, 0, wait=False), "fail", False, True),
    ],
)
def test_the_pools_of_one_place_are_counted_together(start_vcenter, planned, asked, fails, warns):
    start_vcenter(ROOM_FOR_FOUR)
    (place,) = shift_slots.places(planned, asked)
    classes = succeeds("vm_class_info", **place["vcenter"])
    answer = succeeds("dpp_capacity", **shift_slots.capacity_call(place, classes, {}))
    verdict = shift_slots.verdict(place, classes, answer, planned, asked)
    assert (bool(verdict["failure"]), bool(verdict["warnings"])) == (fails, warns)
    for message in filter(None, (verdict["failure"], *verdict["warnings"])):
        assert "5 more slots of vGPU nvidia_l4-12c, with 4 free" in message
        assert "gpu_shift_check_slots" in message


def test_nothing_is_read_if_no_pool_grows_or_the_check_is_off():
    assert shift_slots.places(scalings(1, 0), "fail") == shift_slots.places(scalings(9), "skip") == []


def test_a_dry_run_judges_only_a_shift_that_frees_nothing():
    cases = [({}, {"vms_started": ["a"]}), ({"changes": ["scale in"]}, {}), ({}, {"vms_stopped": ["a"]})]
    assert [shift_slots.would_free_nothing(case) for case in cases] == [True, False, False]
