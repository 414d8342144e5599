"""The audit's files, and its frozen sample."""

from __future__ import annotations

import json
import re
from html import escape

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._audit.rules import RULE_IDS
from ansible_collections.gpuops.vsphere.tests.support.audit import (
    DECLARED,
    SAMPLE,
    VCENTER_STATES,
    fleet_with,
    healthy_fleet,
)
from ansible_collections.gpuops.vsphere.tests.support.fleets import fleet, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds
from ansible_collections.gpuops.vsphere.tests.support.reports import ODD_NAMES

TABLES = ("findings", "not_examined", "rules")


def test_the_files_hold_the_result_beside_the_capacity_and_a_rerun_leaves_them(start_vcenter, tmp_path):
    vcenter = start_vcenter(fleet_with(*VCENTER_STATES))
    planned = succeeds("gpu_audit", check=True, dest=tmp_path, **DECLARED)
    assert list(tmp_path.iterdir()) == []
    result = succeeds("gpu_audit", dest=tmp_path, **DECLARED)
    assert (result["changes"], len(result["files"])) == (planned["changes"], 2)
    stored = json.loads((tmp_path / "gpu-audit.json").read_text())
    assert stored["audit"] == {name: result[name] for name in TABLES}

    succeeds("gpu_capacity_report", dest=tmp_path, cluster=DECLARED["cluster"], per_host=False, driver_packages=True)
    capacity = json.loads((tmp_path / "gpu-capacity.json").read_text())
    # The audit does not read the packages of a host whose GPUs are all in passthrough, so it cannot compare its driver.
    (drivers,) = [item["values"] for item in capacity["drift"] if item["setting"] == "driver"]
    next(item["hosts"] for item in drivers if item["value"] == "none").remove("esx03")
    shared = stored.keys() - {"audit", "as_of"}
    assert {key: stored[key] for key in shared} == {key: capacity[key] for key in shared}

    assert not succeeds("gpu_audit", dest=tmp_path, **DECLARED)["changed"]
    vcenter.state.cluster(DECLARED["cluster"]).vsan.unmap = True
    assert len(succeeds("gpu_audit", dest=tmp_path, **DECLARED)["changes"]) == 2


def test_text_from_vcenter_stays_text_in_the_page(start_vcenter, tmp_path):
    odd = healthy_fleet()
    odd["clusters"][0].update(name=ODD_NAMES["cluster"])
    odd["clusters"][0]["hosts"][0].update(name=ODD_NAMES["vm"].replace("{", "").replace("}", ""), graphics="shared")
    odd["namespaces"][0]["error"] = "<img src=x>\x1b[2J\nnext"
    start_vcenter(odd)
    result = succeeds("gpu_audit", dest=tmp_path, directpath_profiles=ODD_NAMES["profile"])
    page = (tmp_path / "gpu-audit.html").read_text()
    assert not re.search("<script|<img|<i>R|--> </td>|\x1b", page)
    for text in ("<script>document.title='run'</script>", "<img src=x>", ODD_NAMES["profile"]):
        assert escape(text) in page.partition('id="clusters"')[0]
    assert all(line.isprintable() for line in result["lines"])


def test_many_hosts_with_one_fault_take_one_line(start_vcenter):
    start_vcenter(fleet(hosts(64, graphics="shared", devices=["L4"])))
    result = succeeds("gpu_audit")
    assert (len(result["findings"]), len(result["lines"]) < 15) == (64, True)
    assert "  host esx01, host esx02, host esx03 and 61 more: The graphics type is Shared" in "\n".join(result["lines"])


def test_the_frozen_sample_opens_whole_and_its_rule_ids_still_exist(tmp_path):
    formats = "html json csv prometheus table"
    succeeds("gpu_capacity_report", src=SAMPLE, dest=tmp_path, name="old", formats=formats)
    assert (tmp_path / "old.json").read_text() == SAMPLE.read_text()
    audit, page = json.loads(SAMPLE.read_text())["audit"], (tmp_path / "old.html").read_text()
    for row in (*audit["findings"], *audit["not_examined"]):
        assert all(escape(row[key]) in page for key in row.keys() - {"cause"}), row
    assert {rule["id"] for rule in audit["rules"]} <= set(RULE_IDS)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda audit: audit.pop("rules"), "audit lacks 'rules'"),
        (lambda audit: audit["findings"][1].pop("fix"), "audit.findings[1] lacks 'fix'"),
        (lambda audit: audit["rules"][0].update(passed="many"), "wrong form"),
    ],
)
def test_a_damaged_audit_is_refused(tmp_path, damage, words):
    report = json.loads(SAMPLE.read_text())
    damage(report["audit"])
    (tmp_path / "bad.json").write_text(json.dumps(report))
    assert words in fails("gpu_capacity_report", "invalid_input", src=tmp_path / "bad.json")["msg"]


def test_without_a_vcenter_the_page_claims_nothing_about_hosts(tmp_path, monkeypatch):
    monkeypatch.delenv("VMWARE_HOST", raising=False)
    result = succeeds("gpu_audit", dest=tmp_path, clusters=[{"kubeconfig": tmp_path / "none"}])
    page = (tmp_path / "gpu-audit.html").read_text()
    assert re.findall("<h2>(.*)</h2>", page) == ["Audit"]
    assert ("No vCenter is given." in page, result["counts"]["passed"]) == (True, 0)
    assert result["lines"][0] == "Nothing could be examined."
    succeeds("gpu_capacity_report", src=tmp_path / "gpu-audit.json", dest=tmp_path, name="again")
    assert (tmp_path / "again.html").read_text() == page
    assert "No vCenter hostname" in fails("gpu_audit", "invalid_input")["msg"]
