"""No answer of a server ends in a traceback, and what a newer vCenter adds stops nothing."""

from __future__ import annotations

import json
import re
from dataclasses import replace

import pytest
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.plugins.modules import gpu_passthrough
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, run_unguarded, succeeds

PAGES = "RetrievePropertiesEx"
DESKTOP = {"name": "desktop", "vgpus": ["nvidia_l4-4q"]}
NOVELTIES = {
    "device": (rb'"VirtualVmxnet3">', rb'"VirtualQuantumLink"><qubits><count>4</count></qubits>'),
    "field": (rb"<vgpu>", rb"<colour><shade>green</shade></colour><vgpu>"),
    "reference": (rb'type="HostImageConfigManager"', rb'type="HostImageConfigManager2"'),
}


def send_novelty(vcenter, name):
    seen = []

    def change(body):
        changed, count = re.subn(*NOVELTIES[name], body)
        seen.extend([name] * count)
        return changed

    vcenter.rewrite(PAGES, change)
    return seen


@pytest.mark.parametrize("novelty", NOVELTIES)
def test_what_pyvmomi_lacks_leaves_the_report_as_it_is(start_vcenter, novelty):
    vcenter = start_vcenter(fleet(host(vms=[DESKTOP]), host("esx02")))
    expected = succeeds("gpu_info")["hosts"]
    seen = send_novelty(vcenter, novelty)
    assert succeeds("gpu_info")["hosts"] == expected
    assert seen


def test_an_unknown_state_of_a_host_is_not_taken_for_connected(start_vcenter):
    vcenter = start_vcenter(fleet(host()))
    vcenter.rewrite(PAGES, lambda body: body.replace(b">connected<", b">quarantined<"))
    assert [row["state"] for row in succeeds("gpu_info")["hosts"]] == ["quarantined"]


def test_a_fault_of_an_unknown_type_keeps_its_text(start_vcenter):
    vcenter = start_vcenter(fleet(host()))
    vcenter.fail("UpdatePassthruConfig", vim.fault.HostConfigFault(msg="The card is too warm."))
    vcenter.rewrite("UpdatePassthruConfig", lambda body: body.replace(b"HostConfigFault", b"ThermalFault"))
    result = fails("gpu_passthrough", "task_failed", cluster=CLUSTER, devices=[NIC])
    assert ("The card is too warm" in result["msg"], result["changed"]) == (True, False)


def test_a_value_that_makes_no_sense_asks_for_a_newer_pyvmomi(demo):
    demo.rewrite(PAGES, lambda body: body.replace(b">false<", b">perhaps<"))
    assert "Upgrade pyvmomi" in fails("gpu_info", "unsupported")["msg"]


def test_a_proxys_page_is_not_an_empty_vcenter(demo):
    demo.rewrite(PAGES, lambda body: b"<html><body>Please log in</body></html>")
    fails("gpu_info", "connection")


@pytest.mark.parametrize("verbosity", [0, 2, 3])
def test_an_answer_of_the_wrong_shape_has_a_code_and_its_traceback_only_at_high_verbosity(demo, verbosity):
    demo.rewrite("GET */virtual-machine-classes", lambda body: b"[7]")
    result = run_unguarded("vm_class_info", _ansible_verbosity=verbosity)
    assert (result["failed"], result["error_code"], result["changed"]) == (True, "unexpected", False)
    assert ('File "' in json.dumps(result).replace("\\", "")) == (verbosity >= 3)
    assert demo.open_sessions == 0


def test_a_bug_between_two_writes_keeps_the_changes_and_quotes_no_secret(start_vcenter, monkeypatch):
    vcenter = start_vcenter(fleet(hosts(2)))
    make_plan = gpu_passthrough.make_plan

    def crash():
        raise ValueError("Invalid header value b'Bearer MARKER'")

    def with_a_bad_second_step(task):
        plan = make_plan(task)
        return replace(plan, steps=[plan.steps[0], replace(plan.steps[1], apply=crash)], in_parallel=False)

    monkeypatch.setattr(gpu_passthrough, "make_plan", with_a_bad_second_step)
    result = run_unguarded("gpu_passthrough", cluster=CLUSTER, devices=[NIC])
    assert (result["error_code"], result["changed"], len(vcenter.writes)) == ("unexpected", True, 1)
    assert [line.partition(":")[0] for line in result["changes"]] == ["esx01"]
    assert "MARKER" not in json.dumps(result)
