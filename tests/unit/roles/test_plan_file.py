"""The plan file's text, and what it takes from a run."""

from __future__ import annotations

import os

import pytest
from ansible import constants
from hypothesis import example, given
from hypothesis import strategies as st

from ansible_collections.gpuops.vsphere.plugins.action.plan_file import _destination, _finish
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput, TaskFailed
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._plan_file.markdown import render
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._plan_file.run import Run
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._plan_file.run_log import RunLog
from ansible_collections.gpuops.vsphere.tests.support.plan_file import MARKDOWN, read_plan

FORECAST = {
    "outages": [{"name": "trainer", "host": "esx1"}],
    "batches": [{"hosts": ["esx1"], "lines": ["esx1: shut down trainer"]}],
    "rebooted": ["esx1"],
}


@pytest.fixture
def dest(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    return tmp_path / "ticket 7" / "plan.md"


def with_hosts(dest):
    log = RunLog.start("prepare_hosts", False, str(dest))
    log.note_hosts_stage()
    return log


def everywhere(name):
    vm = {"name": name, "host": name, "kubernetes_cluster": name}
    hosts = {
        **dict.fromkeys(("outages", "migrations", "vms_off"), (vm,)),
        "batches": [{"hosts": [name], "lines": [name]}],
        "hosts_skipped": [{"name": name, "reason": name}],
    }
    tasks = [{"task": name, "server": name, "changes": [name], "disruptions": [name], "vms_stopped": [vm]}]
    missing = [{"options": ["allow_scale_in"], "task": name, "reason": name}]
    return MARKDOWN.parse(render(Run("site", True, "noon", tasks, missing, hosts, True, name)))


@given(st.text("ab `|\\\n*_[]()<>#!&~-:", min_size=1).filter(str.strip))
@example("[approved](https://example.com) <img src=x>\n\n## Outages\n\nNone.")
@example("a \\| b")
def test_a_name_stays_text_wherever_it_stands(name):
    def parts(tokens):
        return [part for token in tokens for part in (token, *(token.children or ())) if part.type != "inline"]

    shown = " ".join(name.split())
    expected = [(part.type, part.content.replace("NAME", shown)) for part in parts(everywhere("NAME"))]
    assert [(part.type, part.content) for part in parts(everywhere(name))] == expected


def test_a_character_that_reverses_the_text_is_spelt_out():
    assert "`vm\\u202e1`" in render(Run("site", True, "noon", hosts={"outages": [{"name": "vm\u202e1"}]}))


def test_the_pods_that_lose_their_local_data_are_among_the_outages(tmp_path):
    outage = {"name": "gpu-1", "host": "esx1", "node": "gpu-1", "pods_losing_data": ["ml/trainer"]}
    (tmp_path / "plan.md").write_text(render(Run("site", True, "noon", hosts={"outages": [outage]})))
    listed = read_plan(tmp_path / "plan.md").under("Outages", "Pods whose emptyDir volumes a drain deletes")
    assert listed == [["ml/trainer", "gpu-1"]]


def test_the_file_of_a_killed_run_has_the_changes_so_far_and_says_that_it_is_incomplete(dest):
    RunLog.start("site", False, str(dest))
    RunLog.current().note_result("Classes", {"changes": ["VM class a: create"]})
    plan = read_plan(dest)
    assert (plan.changes, "incomplete" in plan.status) == (["VM class a: create"], True)
    assert plan.under("Outages") == [["None known."]]


def test_a_run_that_fails_before_its_first_write_does_not_pass_the_preflights_forecast_for_fact(dest):
    result = _finish(with_hosts(dest), FORECAST, True, {"msg": "No.", "error_code": "not_found"})
    plan = read_plan(dest)
    assert (result["msg"], result["error_code"], plan.stopped, plan.batches) == ("No.", "not_found", [], [])
    assert RunLog.current() is None


def test_of_a_failed_task_only_the_disruptions_that_it_got_to_are_listed(dest):
    log = RunLog.start("shift", False, str(dest))
    log.note_result("Scale", {"changes": ["a: remove n1"], "disruptions": ["a: remove n1", "b: remove n2"]})
    result = _finish(
        log, {}, False, {"msg": "One or more items failed", "results": [{}, {"failed": 1, "msg": "Late."}]}
    )
    assert read_plan(dest).first_cells("Outages") == result["changes"] == ["a: remove n1"]
    assert result["msg"] == "Late."


def test_pending_reboots_are_listed_as_a_permission_and_fail_nothing(dest):
    result = _finish(with_hosts(dest), {"pending": ["esx1"]}, False, None)
    assert ("failed" in result, read_plan(dest).permissions) == (False, ["esxi_gpu_allow_reboot"])


def test_the_reboots_of_an_earlier_play_are_not_this_playbooks(dest):
    result = _finish(RunLog.start("create_cluster", False, str(dest)), FORECAST, False, None)
    assert ("failed" in result, read_plan(dest).stopped, result["needs"]) == (False, [], [])


def test_a_destination_that_cannot_be_used_is_refused_at_the_start(dest, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for bad, words in ((tmp_path, "is the folder"), ("new/", "is the folder"), (tmp_path / "pipe", "not a regular")):
        with pytest.raises(InvalidInput, match=words):
            _destination(str(bad))
    dest.parent.write_text("a file where a folder should be")
    with pytest.raises(TaskFailed, match="Cannot write"):
        RunLog.start("site", False, str(dest))
    assert [_destination(typed) for typed in (" ", None, f" {dest}\n")] == [None, None, str(dest)]
