"""The option `items`: one task for a whole list of VM classes, namespaces or DirectPath Profiles."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._supervisor.io import vm_class as class_io
from ansible_collections.gpuops.vsphere.plugins.modules import vm_class_pci
from ansible_collections.gpuops.vsphere.tests.support.fleets import NIC, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

SITE = fleet(host(), cluster={"supervisor": True})
SIZE = {"cpu_count": 2, "memory_mb": 4096}
VGPU = "nvidia_l4-12c"


@pytest.fixture
def vcenter(start_vcenter):
    return start_vcenter(SITE)


def classes(count):
    return [{"name": f"c{number}", "vgpus": VGPU} for number in range(count)]


def namespaces(count):
    return [{"name": f"n{number}", "vm_classes": f"c{number}"} for number in range(count)]


def cost(vcenter, module, items):
    vcenter.clear_log()
    logins = vcenter.logins
    assert not succeeds(module, items=items)["changed"]
    return vcenter.logins - logins, len(vcenter.requests)


def test_an_item_takes_what_it_leaves_out_from_the_task(vcenter):
    items = [{"name": "a", "cpu_count": None}, {"name": "b", "cpu_count": "4", "cluster_name": "GPU Cluster"}]
    result = converges(vcenter, "vm_class_pci", **SIZE, items=[*items, {"name": "gone", "state": "absent"}])
    assert [(row["name"], row["cpu_count"]) for row in result["vm_classes"]] == [("a", 2), ("b", 4)]
    assert [line.partition(":")[0] for line in result["changes"]] == ["VM class a", "VM class b"]
    succeeds("vm_class_pci", state="absent", items=[{"name": "a"}, {"name": "b", "state": "present"}])
    assert (list(vcenter.state.vm_classes), vcenter.open_sessions) == (["b"], 0)


def test_logins_and_shared_reads_do_not_grow_with_the_list(vcenter):
    converges(vcenter, "vm_class_pci", **SIZE, items=classes(12))
    converges(vcenter, "supervisor_namespace", items=namespaces(12))
    assert cost(vcenter, "vm_class_pci", classes(12)) == cost(vcenter, "vm_class_pci", classes(2))
    logins, requests = cost(vcenter, "supervisor_namespace", namespaces(2))
    # vCenter has no call that gives the bindings of several namespaces.
    assert cost(vcenter, "supervisor_namespace", namespaces(12)) == (logins, requests + 10)
    assert cost(vcenter, "vm_class_pci", []) == (0, 0)


def test_every_faulty_item_is_named_before_the_first_write(vcenter):
    items = [*classes(1), {"name": "odd", "memory_mb": 4097}, {"name": "typo", "vgpus": "nvidia_l4-13c"}]
    message = refuses(vcenter, "vm_class_pci", "invalid_input", **SIZE, items=items)
    assert ("'odd': memory_mb must" in message, "'typo': No host" in message, "c0" in message) == (True, True, False)


def test_a_missing_prerequisite_of_the_last_item_is_planned_but_stops_a_real_run(vcenter):
    items = [{"name": "fine"}, {"name": "web", "vm_classes": "tiny"}]
    planned = succeeds("supervisor_namespace", check=True, items=items)
    failed = fails("supervisor_namespace", "not_found", items=items)
    assert "namespace 'web': There is no VM class 'tiny'" in failed["msg"]
    assert (failed["unmet"], vcenter.writes) == (planned["unmet"], [])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"items": [{"name": "a"}, {"name": " a "}]}, "'a' is declared twice"),
        ({"items": [SIZE]}, "items[0].name"),
        ({"items": [{"name": "a", "cpu_cont": 2}]}, "'a': The item has no key 'cpu_cont'. Did you mean 'cpu_count'"),
        ({"items": [{"name": "a", "state": "gone"}]}, "'a': value of state must be one of"),
        ({"items": "a"}, "items"),
        ({"items": [], "name": "a"}, "mutually exclusive"),
        ({}, "name, items"),
    ],
)
def test_a_list_is_checked_before_any_request(vcenter, options, words):
    assert (words in fails("vm_class_pci", "invalid_input", **options)["msg"], vcenter.requests) == (True, [])


def test_a_wrong_password_is_tried_once_and_not_shown(vcenter):
    result = fails("vm_class_pci", "authentication", items=[{**item, "pwd": "MARKER-7"} for item in classes(5)])
    assert (len(vcenter.requests), "MARKER-7" in str(result)) == (1, False)


def test_an_item_may_be_in_another_vcenter(start_vcenter):
    west, east = start_vcenter(SITE), start_vcenter(SITE)
    succeeds("supervisor_namespace", items=[{"name": "a"}, {"name": "b", **west.connection}, {"name": "c"}])
    assert (list(east.state.namespaces), list(west.state.namespaces)) == (["a", "c"], ["b"])
    assert [request.call for request in east.requests if request.call.endswith("/b")] == []


def test_a_write_rests_on_a_new_read_and_a_late_failure_reports_what_was_done(vcenter, monkeypatch):
    succeeds("vm_class_pci", name="old", **SIZE)
    succeeds("supervisor_namespace", name="ml")

    def write_while_another_job_binds_the_old_class(*arguments):
        vcenter.state.namespaces["ml"].vm_classes = ["old"]
        class_io.write_class(*arguments)

    monkeypatch.setattr(vm_class_pci, "write_class", write_while_another_job_binds_the_old_class)
    result = fails("vm_class_pci", "precondition", items=[{"name": "new", **SIZE}, {"name": "old", "state": "absent"}])
    assert result["msg"].startswith("For the VM class 'old': ")
    assert (result["changed"], len(result["changes"]), list(vcenter.state.vm_classes)) == (True, 1, ["old", "new"])


def test_what_a_real_run_would_wait_for_is_pending(vcenter):
    items = [{"name": "a"}, {"name": "b"}]
    succeeds("supervisor_namespace", items=items)
    vcenter.state.namespaces["b"].config_status, vcenter.state.namespaces["b"].polls_left = "CONFIGURING", 3
    assert succeeds("supervisor_namespace", check=True, items=items)["pending"] == ["b"]
    assert [row["state"] for row in succeeds("supervisor_namespace", items=items)["namespaces"]] == ["running"] * 2


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"vgpu_profile": VGPU}, {"vgpu_profile": "NVIDIA_L4-12C "}, "'A' and 'B' have the same vgpu_profile"),
        ({"directpath_device": NIC}, {"directpath_device": {"device": "0x15B3:0x101D"}}, "same directpath"),
        ({"dvx": "class"}, {"dvx": {"device_class": "class"}}, "same dvx"),
        ({}, {"name": "a"}, "'A' and 'a' have the same name"),
        ({}, {"vgpu": VGPU}, "'B': The item has no key 'vgpu'"),
        ({}, {"vgpu_profile": "x", "dvx": "y"}, "'B': A profile has one device"),
    ],
)
def test_profiles_that_cannot_hold_together_are_refused(first, second, message):
    assert message in fails("dpp", "invalid_input", items=[{"name": "A", **first}, {"name": "B", **second}])["msg"]


def test_labels_tell_devices_apart_and_an_absent_profile_claims_none(vcenter):
    profiles = [
        {"name": "Old", "directpath_device": NIC, "state": "absent"},
        {"name": "Any", "directpath_device": NIC},
        {"name": "RDMA", "directpath_device": {"device": NIC, "label": "rdma"}},
    ]
    assert [row["name"] for row in converges(vcenter, "dpp", items=profiles)["profiles"]] == ["Any", "RDMA"]
    assert cost(vcenter, "dpp", profiles) == cost(vcenter, "dpp", profiles[1:2])
