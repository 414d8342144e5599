"""What tkg_gpu_cluster makes of node changes, capacity rows and rounds of waiting."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import cluster_wait, gpu_slots, site
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

NIC = {"device": "15b3:101d", "label": "rdma"}
CLASSES = {
    "small": {"name": "small", "vgpus": [], "directpath_devices": []},
    "half": {"name": "half", "vgpus": ["nvidia_l4-12c"], "directpath_devices": []},
    "whole": {"name": "whole", "vgpus": ["nvidia_l4-24c"], "directpath_devices": []},
    "rdma": {"name": "rdma", "vgpus": ["NVIDIA_L4-12C"], "directpath_devices": [NIC]},
}
CALLS = {"name": "training", "namespace": "ml", "cluster": {"supervisor": {"cluster_name": "A", "address": "a"}}}


def change(before, after, vm_class="half", **more):
    sizes = {"nodes_before": before, "nodes": after, "replaced": False, "needs_spare_node": False}
    return {"pool": "gpu", "vm_class_before": vm_class, "vm_class": vm_class, "os": "ubuntu", **sizes, **more}


def row(remaining, host=None, vgpu="nvidia_l4-12c", device=None, problem=None):
    place = {"scope": "host" if host else "cluster", "host_moid": host}
    subject = {"vgpu_profile": None if device else vgpu, "directpath_device": device}
    return {**place, **subject, "remaining": remaining, "zero_reason": None, "problem": problem}


def verdict(changes, *rows, mode="fail"):
    return gpu_slots.verdict(changes, CLASSES, {"capacity": rows}, "training", mode)


@pytest.mark.parametrize(
    ("changes", "needed"),
    [
        ([change(1, 3)], 2),
        ([change(0, 2), change(0, 1)], 3),
        ([change(2, 0), change(0, 3)], 1),
        ([change(2, 2, replaced=True, needs_spare_node=True)], 1),
        ([change(2, 2, vm_class_before="small", replaced=True, needs_spare_node=True)], 2),
    ],
)
def test_the_last_slot_decides(changes, needed):
    assert verdict(changes, row(needed)) == {"failure": None, "warnings": []}
    assert f"need {needed} more slot" in verdict(changes, row(needed - 1))["failure"]
    assert verdict(changes, row(needed - 1), mode=" Warn ")["failure"] is None


@pytest.mark.parametrize(
    "changes",
    [[change(0, 9, "small")], [change(2, 2, replaced=True)], [change(3, 2, replaced=True, needs_spare_node=True)]],
)
def test_what_needs_no_slot_asks_for_no_figure(changes):
    assert gpu_slots.capacity_call(CALLS, {}, changes, CLASSES) == {}
    assert gpu_slots.verdict(changes, CLASSES, {"skipped": True}, "training", "fail") == {
        "failure": None,
        "warnings": [],
    }


def test_a_node_needs_its_devices_on_one_host():
    assert gpu_slots.capacity_call(CALLS, {}, [change(0, 2, "rdma")], CLASSES) == {
        "cluster": "A",
        "per_host": True,
        "vgpu_profiles": ["nvidia_l4-12c"],
        "directpath_devices": [NIC],
    }
    hosts = [row(2, "a"), row(1, "a", device=NIC), row(0, "b"), row(1, "b", device=NIC)]
    assert "room for 1 of 2" in verdict([change(0, 2, "rdma")], row(2), row(2, device=NIC), *hosts)["failure"]
    assert verdict([change(0, 1, "rdma")], row(2), row(2, device=NIC), *hosts)["failure"] is None


@pytest.mark.parametrize(
    ("changes", "answer", "words"),
    [
        ([change(0, 1)], {"capacity": [row(None, problem="capacity unknown")]}, "capacity unknown"),
        ([change(0, 1)], {"error_code": "permission", "msg": "It needs System.Read."}, "System.Read"),
        ([change(0, 1, "hidden")], {"skipped": True}, "did not show the VM class hidden"),
        ([change(2, 0), change(0, 1, "whole")], {"capacity": [row(0, vgpu="nvidia_l4-24c")]}, "may make room"),
    ],
)
def test_what_is_not_known_only_warns(changes, answer, words):
    result = gpu_slots.verdict(changes, CLASSES, answer, "training", "fail")
    assert (result["failure"], words in result["warnings"][0]) == (None, True)


def competing(devices, nodes, vms=()):
    """The fleet, and one new pool for each profile."""
    classes = {name: {"vgpus": [name]} for name in nodes}
    lab = fleet(host(graphics="sharedDirect", devices=devices, vms=list(vms)))
    return lab, classes, [change(0, count, name) for name, count in nodes.items()]


HALF, WHOLE, THIRD = "nvidia_l4-12c", "nvidia_l4-24c", "nvidia_l4-8c"
RUNNING = [{"name": "old", "vgpus": [HALF]}]


@pytest.mark.parametrize("vsphere", ["8.0.3", "9.0"])
@pytest.mark.parametrize(
    ("case", "fits"),
    [
        (competing(["L4", "L4"], {HALF: 2, WHOLE: 1}), True),
        (competing(["L4", "L4"], {HALF: 3, WHOLE: 1}), False),
        (competing(["L4"], {HALF: 1, THIRD: 1}), False),
        (competing(["L4"], {HALF: 1, "nvidia_l4-12q": 1}), True),
        (competing(["L4"], {HALF: 2, "nvidia_l4-12q": 1}), False),
        (competing(["L4", "L4"], {HALF: 1, WHOLE: 1}, RUNNING), True),
        (competing(["L4", "L4"], {HALF: 2, WHOLE: 1}, RUNNING), False),
        (competing(["L4", "A40"], {HALF: 2, "nvidia_a40-8c": 6}), True),
        (competing(["L4", "A40"], {HALF: 2, WHOLE: 1}), False),
    ],
)
def test_profiles_that_need_the_same_gpus_have_to_fit_together(start_vcenter, vsphere, case, fits):
    lab, classes, changes = case
    start_vcenter(lab, vsphere)
    calls = {"namespace": "ml", "cluster": {"supervisor": {"cluster": CLUSTER}}}
    answer = succeeds("dpp_capacity", **gpu_slots.capacity_call(calls, {}, changes, classes))
    result = gpu_slots.verdict(changes, classes, answer, "training", "fail")
    assert result["warnings"] == []
    assert result["failure"] is None if fits else "use the same GPUs" in result["failure"]


@pytest.mark.parametrize(
    ("mode", "device", "free_gb", "nodes", "words"),
    [
        ("mixed_size", "10de:27b8", 24, {HALF: 1, THIRD: 1}, None),
        ("mixed_size", "10de:27b8", 24, {HALF: 1, THIRD: 2}, "cannot hold them all"),
        ("mixed_size", "10de:27b8", None, {HALF: 1, THIRD: 1}, "free memory is not known"),
        ("mig", "10de:233b", 141, {"nvidia_h200-3-71c": 1, "nvidia_h200-4-71c": 1}, None),
        ("mig", "10de:233b", 141, {"nvidia_h200-3-71c": 2, "nvidia_h200-1-18c": 1}, "cannot hold them all"),
    ],
)
def test_a_gpu_that_mixes_sizes_counts_by_its_free_memory(mode, device, free_gb, nodes, words):
    gpu = {"host_moid": "a", "id": device, "mode": mode, "free_gb": free_gb, "locked_to_size_gb": None, "vms": []}
    answer = {"capacity": [row(2, place, name) for name in nodes for place in (None, "a")], "gpus": [gpu]}
    classes, changes = competing([], nodes)[1:]
    (message,) = gpu_slots.verdict(changes, classes, answer, "training", "warn")["warnings"] or [None]
    assert words in message if words else message is None


def test_a_misspelt_mode():
    with pytest.raises(InvalidInput, match="fail, warn, skip"):
        gpu_slots.mode("wran")


@pytest.mark.parametrize(("planned", "messages"), [("half", []), ("small", ["No GPU."])])
def test_a_rehearsal_accepts_a_missing_gpu_only_if_the_class_stage_adds_one(planned, messages):
    stages = {
        "classes": {"vm_classes": [{**CLASSES[planned], "name": "ours"}]},
        "clusters": {"unmet": [{"kind": "gpu", "name": "ours", "message": "No GPU."}]},
    }
    assert site.unexplained(stages) == messages


def report(ready_nodes, gpu=False):
    waiting_for = None if ready_nodes == 3 else "pool gpu is being set up"
    counts = {"nodes": 3, "ready_nodes": ready_nodes, "ready": waiting_for is None, "waiting_for": waiting_for}
    return {"name": "training", "namespace": "ml", "node_pools": [{"name": "gpu", "gpu": gpu}], **counts}


def test_rounds_of_waiting():
    written = {"changes": ["create"], "unmet": [], "cluster": report(0, gpu=True)}
    assert not cluster_wait.begin({"cluster": {"wait": "no"}}, {}, written)["waits"]
    state = cluster_wait.after_round(cluster_wait.begin(CALLS, {}, written), {"clusters": [report(1)]})
    assert (state["waits"], cluster_wait.progress(state)) == (True, "1 of 3 nodes ready")
    assert cluster_wait.next_call(CALLS, state)["ready_nodes_seen"] == 1
    assert cluster_wait.next_call(CALLS, {**state, "round": cluster_wait.MOST_ROUNDS})["ready_nodes_seen"] is None

    done = cluster_wait.after_round(state, {"clusters": [report(3)]})
    assert (done["waits"], done["failure"], done["result"]) == (False, None, {**written, "cluster": report(3, True)})
    outage = {"clusters": [], "error_code": "timeout", "msg": "Gave up after 7 s. Last seen: Cannot reach it."}
    failure = cluster_wait.after_round(state, outage)["failure"]
    assert "after 1800 s" in failure
    assert "1 of 3 nodes ready. Last seen: Cannot reach it." in failure
