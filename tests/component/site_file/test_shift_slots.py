"""The slot check of gpu_shift, on the lab's figures."""

from __future__ import annotations

import pytest
import yaml
from jinja2.nativetypes import NativeEnvironment

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import shifts
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT

CLASS = {"name": "l4", "cpu_count": 2, "memory_mb": 4096, "memory_reservation": 100, "vgpus": ["nvidia_l4-12c"]}
ROOM_FOR_FOUR = fleet(host(graphics="sharedDirect"), cluster={"supervisor": True}, vm_classes=[CLASS])


def slot_checks(*sizes, asked="fail", **more):
    """One cluster for each size, whose pool has one node now."""
    pools = [
        {"namespace": "ml", "workload_cluster": f"c{index}", "name": "gpu", "replicas": size, **more}
        for index, size in enumerate(sizes)
    ]
    calls = shifts.chosen({"cluster": CLUSTER, "name": "night", "shifts": {"night": {"node_pools": pools}}})
    pool = {"name": "gpu", "vm_class": "l4", "replicas": 1, "ready_replicas": 1}
    clusters = [{"name": item["workload_cluster"], "ready": True, "node_pools": [pool]} for item in pools]
    return shifts.scalings(calls["node_pools"], {"results": [{"clusters": clusters}] * len(pools)}, asked)[
        "slot_checks"
    ]


@pytest.mark.parametrize(
    ("checks", "fits", "on_shortage"),
    [
        (slot_checks(3, 3), True, "fail"),
        (slot_checks(3, 4), False, "fail"),
        (slot_checks(6, asked=" Warn "), False, "warn"),
        (slot_checks(6, 0, wait=False), False, "warn"),
    ],
)
def test_the_pools_of_one_place_are_counted_together(start_vcenter, checks, fits, on_shortage):
    start_vcenter(ROOM_FOR_FOUR)
    (check,) = checks
    request = {key: check[key] for key in ("namespace", "node_changes")}
    fit = succeeds("dpp_capacity", **check["vcenter"], new_nodes=request)["fit"]
    assert (fit["fits"], check["on_shortage"]) == (fits, on_shortage)
    assert fits or "5 more slots of vGPU nvidia_l4-12c, with 4 free" in fit["reason"]


def test_nothing_is_read_if_no_pool_grows_or_the_check_is_off():
    assert slot_checks(1, 0) == slot_checks(9, asked="skip") == []


@pytest.mark.parametrize(("changes", "stopped", "judged"), [([], [], True), (["in"], [], False), ([], ["a"], False)])
def test_a_dry_run_judges_only_a_shift_that_frees_nothing(changes, stopped, judged):
    template = yaml.safe_load((ROOT / "roles/gpu_shift/vars/main.yml").read_text())["__gpu_shift_frees_nothing"]
    registered = {
        "__gpu_shift_scaled_in": {"results": [{"changes": changes}]},
        "__gpu_shift_filled": {"results": [{"changes": ["start b"], "vms_stopped": stopped}]},
    }
    assert NativeEnvironment().from_string(template).render(registered) is judged
