"""Whether new nodes fit: the rules, and dpp_capacity's new_nodes on the lab."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg import slots
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import clusters, site
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

NIC = {"device": "15b3:101d", "label": "rdma"}
CLASSES = {
    "small": {"name": "small", "vgpus": [], "directpath_devices": []},
    "half": {"name": "half", "vgpus": ["nvidia_l4-12c"], "directpath_devices": []},
    "whole": {"name": "whole", "vgpus": ["nvidia_l4-24c"], "directpath_devices": []},
    "rdma": {"name": "rdma", "vgpus": ["NVIDIA_L4-12C"], "directpath_devices": [NIC]},
}
FITS = slots.Verdict(True)
HALF, WHOLE, THIRD = "nvidia_l4-12c", "nvidia_l4-24c", "nvidia_l4-8c"


def change(before, after, vm_class="half", **more):
    sizes = {"nodes_before": before, "nodes": after, "replaced": False, "needs_spare_node": False}
    return {"pool": "gpu", "vm_class_before": vm_class, "vm_class": vm_class, "os": "ubuntu", **sizes, **more}


def row(remaining, host=None, vgpu="nvidia_l4-12c", device=None, problem=None):
    place = {"scope": "host" if host else "cluster", "host_moid": host}
    subject = {"vgpu_profile": None if device else vgpu, "directpath_device": device}
    return {**place, **subject, "remaining": remaining, "zero_reason": None, "problem": problem}


def verdict(changes, *rows):
    return slots.verdict(changes, CLASSES, {"capacity": rows})


def fit(changes, classes=None, **options):
    classes = CLASSES if classes is None else classes
    planned = [{**item, "name": name} for name, item in classes.items()]
    request = {"namespace": "ml", "node_changes": changes, "planned_vm_classes": planned}
    return succeeds("dpp_capacity", **{"cluster": CLUSTER, **options}, new_nodes=request)["fit"]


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
    assert verdict(changes, row(needed)) == FITS
    fits, reason = verdict(changes, row(needed - 1))
    assert (fits, f"need {needed} more slot" in reason) == (False, True)


@pytest.mark.parametrize(
    "changes",
    [[change(0, 9, "small")], [change(2, 2, replaced=True)], [change(3, 2, replaced=True, needs_spare_node=True)]],
)
def test_what_needs_no_slot_asks_for_no_figure(changes):
    assert (slots.selectors(changes, CLASSES), verdict(changes)) == ({}, FITS)


def test_a_node_needs_its_devices_on_one_host():
    wanted = {"per_host": True, "vgpu_profiles": [HALF], "directpath_devices": [NIC]}
    assert slots.selectors([change(0, 2, "rdma")], CLASSES).items() >= wanted.items()
    hosts = [row(2, "a"), row(1, "a", device=NIC), row(0, "b"), row(1, "b", device=NIC)]
    fits, reason = verdict([change(0, 2, "rdma")], row(2), row(2, device=NIC), *hosts)
    assert (fits, "only 1 of the 2 new nodes" in reason) == (False, True)
    assert verdict([change(0, 1, "rdma")], row(2), row(2, device=NIC), *hosts) == FITS


@pytest.mark.parametrize(
    ("changes", "rows", "words"),
    [
        ([change(0, 1)], [row(None, problem="capacity unknown")], "capacity unknown"),
        ([change(0, 1, "hidden")], [], "did not show the VM class hidden"),
        ([change(2, 0), change(0, 1, "whole")], [row(0, vgpu=WHOLE)], "may free enough capacity"),
    ],
)
def test_what_is_not_known_is_no_shortage(changes, rows, words):
    fits, reason = verdict(changes, *rows)
    assert (fits, words in reason) == (None, True)


def test_a_read_that_fails_is_no_shortage_and_leaves_the_gpu_classes_known(start_vcenter):
    start_vcenter(fleet(host(graphics="sharedDirect")))
    refusal = fails("dpp_capacity", "not_found", cluster="Gone")["msg"]
    answer = fit([change(0, 1), change(0, 1, "small")], password="wrong")
    assert (answer["fits"], "password" in answer["reason"], answer["gpu_classes"]) == (None, True, ["half"])
    assert refusal in fit([change(0, 1)], cluster="Gone")["reason"]


def test_a_planned_class_beats_the_stored_one_and_all_reads_share_a_login_to_each_api(start_vcenter):
    stored = {"name": "half", "cpu_count": 2, "memory_mb": 4096, "memory_reservation": 100, "vgpus": [HALF]}
    vcenter = start_vcenter(fleet(host(graphics="sharedDirect"), cluster={"supervisor": True}, vm_classes=[stored]))
    assert fit([change(0, 4)], {}) == {"fits": True, "reason": None, "gpu_classes": ["half"]}
    assert (vcenter.logins, vcenter.writes) == (2, [])
    assert (
        "4 more slots of vGPU nvidia_l4-24c, with 2 free" in fit([change(0, 4)], {"half": {"vgpus": WHOLE}})["reason"]
    )
    assert fit([change(0, 1)], {"half": {"vgpus": ["nvidia_a40-8c"]}})["fits"] is False
    assert "there is no figure" in fit([change(0, 1)], cluster=None)["reason"]


@pytest.mark.parametrize(
    ("request_keys", "options", "words"),
    [
        ({"node_changes": [change(0, -1)]}, {}, "node_changes[0].nodes"),
        ({"node_changes": [{"pool": "gpu", "nodes": 1}]}, {}, "needs vm_class"),
        ({"planned_vm_classes": [{"vgpus": [HALF]}]}, {}, "A name in new_nodes.planned_vm_classes"),
        ({}, {"vgpu_profiles": HALF}, "mutually exclusive"),
    ],
)
def test_bad_input_is_refused(request_keys, options, words):
    request = {"namespace": "ml", "node_changes": [], **request_keys}
    assert words in fails("dpp_capacity", "invalid_input", new_nodes=request, **options)["msg"]


def competing(devices, nodes, vms=()):
    """The fleet, and one new pool for each profile."""
    classes = {name: {"vgpus": [name]} for name in nodes}
    lab = fleet(host(graphics="sharedDirect", devices=devices, vms=list(vms)))
    return lab, classes, [change(0, count, name) for name, count in nodes.items()]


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
    answer = fit(changes, classes)
    assert (answer["fits"], "use the same GPUs" in (answer["reason"] or "")) == (fits, not fits)


@pytest.mark.parametrize(
    ("mode", "device", "free_gb", "nodes", "fits"),
    [
        ("mixed_size", "10de:27b8", 24, {HALF: 1, THIRD: 1}, True),
        ("mixed_size", "10de:27b8", 24, {HALF: 1, THIRD: 2}, False),
        ("mixed_size", "10de:27b8", None, {HALF: 1, THIRD: 1}, None),
        ("mig", "10de:233b", 141, {"nvidia_h200-3-71c": 1, "nvidia_h200-4-71c": 1}, True),
        ("mig", "10de:233b", 141, {"nvidia_h200-3-71c": 2, "nvidia_h200-1-18c": 1}, False),
    ],
)
def test_a_gpu_that_mixes_sizes_counts_by_its_free_memory(mode, device, free_gb, nodes, fits):
    gpu = {"host_moid": "a", "id": device, "mode": mode, "free_gb": free_gb, "locked_to_size_gb": None, "vms": []}
    answer = {"capacity": [row(2, place, name) for name in nodes for place in (None, "a")], "gpus": [gpu]}
    classes, changes = competing([], nodes)[1:]
    assert slots.verdict(changes, classes, answer).fits is fits


def test_the_mode_is_read_as_typed_and_a_misspelt_one_is_refused():
    inputs = {"items": [{"name": "a", "namespace": "ml", "supervisor": {"cluster_name": "A", "address": "a"}}]}
    (calls,) = clusters.tkg_clusters(inputs, " Warn ")
    assert (calls["check_slots"], calls["vcenter"]) == ("warn", {"cluster": "A"})
    with pytest.raises(InvalidInput, match="tkg_gpu_cluster_check_slots must be one of fail, warn, skip"):
        clusters.tkg_clusters(inputs, "wran")


@pytest.mark.parametrize(("planned", "messages"), [("half", []), ("small", ["No GPU."])])
def test_the_preflight_accepts_a_missing_gpu_only_if_the_class_stage_adds_one(planned, messages):
    stages = {
        "classes": {"vm_classes": [{**CLASSES[planned], "name": "ours"}]},
        "clusters": {"unmet": [{"kind": "gpu", "name": "ours", "message": "No GPU."}]},
    }
    assert site.unexplained(stages) == messages
