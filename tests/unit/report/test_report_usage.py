"""Owners and load in every format, and the profiles that a report shows by default."""

from __future__ import annotations

import csv
import json
from html import escape
from operator import itemgetter

import pytest
from prometheus_client.parser import text_string_to_metric_families

from ansible_collections.gpuops.vsphere.tests.support.fleets import L4, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds
from ansible_collections.gpuops.vsphere.tests.support.reports import SAMPLE
from ansible_collections.gpuops.vsphere.tests.support.usage import C12, start_owned

MODULE = "gpu_capacity_report"
ALL = "html json csv prometheus table"
OWNER = '=1+1 <!--/load--><b>"idle_gb": 1\\'
GIB = 1024**3


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_every_format_has_the_same_figures_and_keeps_an_owners_name_as_text(start_vcenter, tmp_path):
    state = start_owned(start_vcenter).state
    for name in ("desk-1", "desk-2", "desk-asleep"):
        state.set_custom_value(state.vm(name), "Team", OWNER)
    result = succeeds(MODULE, dest=tmp_path, formats=ALL, attribute="Team")
    report = json.loads((tmp_path / "gpu-capacity.json").read_text())
    assert report["usage"] == result["usage"] == succeeds("gpu_usage_info", attribute="Team")["usage"]
    assert [gpu["state"] for gpu in report["load"]["gpus"]] == ["busy", "busy", "idle", "unknown", "free"]

    owner = rows_of(tmp_path / "gpu-capacity-usage.csv")[1]
    assert list(owner.values()) == [f"'{OWNER}", "attribute", "2", "8", "1", "4", "False", "8"]
    gpus = rows_of(tmp_path / "gpu-capacity-gpus.csv")
    assert [(gpu["state"], gpu["average_percent"]) for gpu in gpus[2:4]] == [("idle", "0.4"), ("unknown", "")]

    families = text_string_to_metric_families((tmp_path / "gpu-capacity.prom").read_text())
    samples = [sample for family in families for sample in family.samples]

    def values(name, **labels):
        return [it.value for it in samples if it.name == f"gpuops_{name}" and labels.items() <= it.labels.items()]

    assert sum(values("owner_memory_allocated_bytes")) == sum(values("gpu_memory_used_bytes")) == 68 * GIB
    assert values("owner_memory_idle_bytes") == values("owner_memory_allocated_bytes", owner=OWNER) == [8 * GIB]
    assert values("gpu_load_average_ratio") == [0.7, 0.4, 0.004]
    assert values("gpu_state", host="esx02", state="idle") == [1]
    assert values("gpu_load_idle_seconds") == [24 * 3600]

    page = (tmp_path / "gpu-capacity.html").read_text()
    assert (page.count(escape(OWNER)), "desk-asleep (suspended)" in page, "5 GPUs, 1 free" in page) == (2, True, True)
    assert "Idle: 8 GB on 1 GPU, allocated to desk-1, desk-2." in result["table"]

    succeeds(MODULE, src=tmp_path / "gpu-capacity.json", dest=tmp_path / "again", formats=ALL)
    assert [
        path.name for path in tmp_path.glob("again/*") if path.read_bytes() != (tmp_path / path.name).read_bytes()
    ] == []


def test_new_load_alone_is_told_from_other_changes(start_vcenter, tmp_path):
    state = start_owned(start_vcenter).state
    options = {"dest": tmp_path, "formats": ALL, "per_host": False}
    outcome = itemgetter("changed", "only_load_changed")
    assert outcome(succeeds(MODULE, **options)) == (True, False)
    assert outcome(succeeds(MODULE, **options)) == (False, False)

    for name, load in (("esx02", [55]), ("esx01", [None]), ("esx02", [0])):
        state.host(name).gpus[0].load = load
        assert outcome(succeeds(MODULE, **options)) == (True, True), load
    assert json.loads((tmp_path / "gpu-capacity.json").read_text())["load"]["gpus"][2]["peak_percent"] == 0

    state.remove_vm("parked")
    result = succeeds(MODULE, check=True, **options)
    assert (result["only_load_changed"], len(result["changes"])) == (False, 5)
    assert all(line.endswith("write the report") for line in result["changes"])


def test_a_report_without_owners_still_opens_and_calls_its_cards_free(tmp_path):
    result = succeeds(MODULE, src=SAMPLE, dest=tmp_path, formats=ALL)
    page = (tmp_path / "gpu-capacity.html").read_text()
    assert (result["usage"], "<h2>Owners" in page, ">free<" in page, ">idle" in page) == (None, False, True, False)


@pytest.mark.parametrize(
    "damage",
    [
        lambda report: report.pop("load"),
        lambda report: report["usage"][0].pop("vms"),
        lambda report: report["usage"][0].update(allocated_gb="3"),
        lambda report: report["load"]["gpus"].pop(),
    ],
)
def test_damaged_owners_or_load_are_refused(demo, tmp_path, damage):
    (path,) = succeeds(MODULE, dest=tmp_path, formats="json")["files"]
    report = json.loads((tmp_path / "gpu-capacity.json").read_text())
    damage(report)
    (tmp_path / "gpu-capacity.json").write_text(json.dumps(report))
    assert "is damaged" in fails(MODULE, "invalid_input", src=path)["msg"]


def test_a_directpath_profile_hides_no_other_model(start_vcenter):
    members = [host("a", ["L4"]), host("b", ["T4"]), host("c", [{"model": "L4", "passthrough": True}])]
    start_vcenter(fleet(*members, profiles=[{"name": "Half", "vgpu": C12}]))
    rows = succeeds(MODULE)["capacity"]
    remaining = {row["vgpu_profile"] or row["directpath_device"]["device"]: row["remaining"] for row in rows}
    assert (remaining[C12], remaining["grid_t4-16c"], remaining[L4]) == (2, 1, 1)
    assert [name for name in remaining if "l4" in name] == [C12]
    assert [row["vgpu_profile"] for row in succeeds(MODULE, vgpu_profiles=C12)["capacity"]] == [C12]


def test_different_cards_are_no_drift_but_different_modes_of_one_are(start_vcenter):
    whole = {"model": "L4", "passthrough": True}
    start_vcenter(fleet(host("a"), host("b", ["L4"]), host("c", ["T4", "L40S"])))
    assert succeeds("gpu_info")["drift"] == []
    start_vcenter(fleet(host("a", ["L4", "L4", whole]), host("b", ["L4", whole, whole]), host("c", ["T4"])))
    (drift,) = succeeds("gpu_info")["drift"]
    assert (drift["setting"], [value["hosts"] for value in drift["values"]]) == (f"device {L4}", [["a"], ["b"]])
