"""The export replaces only what it wrote itself."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.shapes import shared_variables, variable_names
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.spelling import judged_near_misses
from ansible_collections.gpuops.vsphere.tests.support.fleets import fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, refuses, succeeds

RECORD = ".gpuops-export.sha256"


@pytest.fixture
def vcenter(start_vcenter):
    return start_vcenter(fleet(host()))


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def change(vcenter):
    vcenter.state.host("esx01").assignment_policy = "consolidation"


def test_check_mode_writes_nothing_and_a_rerun_changes_nothing(vcenter, tmp_path):
    folder = tmp_path / "new" / "estate"
    plan = succeeds("gpu_export", dest=folder, check=True)
    assert not folder.parent.exists()
    assert succeeds("gpu_export", dest=folder)["changes"] == plan["changes"] != []
    assert set(contents(folder)) == {"site.yml", "snapshot.json", RECORD}
    assert not succeeds("gpu_export", dest=folder)["changed"]
    assert vcenter.writes == []


def test_files_that_no_one_edited_follow_the_estate(vcenter, tmp_path):
    succeeds("gpu_export", dest=tmp_path)
    change(vcenter)
    assert succeeds("gpu_export", dest=tmp_path)["warnings"] == []
    assert [name for name, text in sorted(contents(tmp_path).items()) if "consolidation" in text] == [
        "site.yml",
        "snapshot.json",
    ]


@pytest.mark.parametrize(("name", "beside"), [("site.yml", "site.new.yml"), ("snapshot.json", "snapshot.new.json")])
def test_an_edited_file_is_never_overwritten(vcenter, tmp_path, name, beside):
    succeeds("gpu_export", dest=tmp_path)
    edited = (tmp_path / name).read_text() + "\n"
    (tmp_path / name).write_text(edited)
    succeeds("gpu_export", dest=tmp_path)
    change(vcenter)
    result = succeeds("gpu_export", dest=tmp_path)
    assert (contents(tmp_path)[name], "consolidation" in contents(tmp_path)[beside]) == (edited, True)
    assert str(tmp_path / beside) in (result["site_file"], result["snapshot"])
    assert f"The export is in '{beside}'" in result["warnings"][0]

    (tmp_path / beside).write_text("mine too")
    before = contents(tmp_path)
    assert "both edited" in refuses(vcenter, "gpu_export", "precondition", dest=tmp_path)
    assert contents(tmp_path) == before


def test_a_file_that_no_export_wrote_is_the_users(vcenter, tmp_path):
    (tmp_path / "site.yml").write_text("")
    assert succeeds("gpu_export", dest=tmp_path)["site_file"] == str(tmp_path / "site.new.yml")
    assert contents(tmp_path)["site.yml"] == ""


def test_a_damaged_record_protects_every_file(vcenter, tmp_path):
    succeeds("gpu_export", dest=tmp_path)
    before = contents(tmp_path)["site.yml"]
    (tmp_path / RECORD).write_bytes(b"\xff\x00 not a record")
    change(vcenter)
    assert len(succeeds("gpu_export", dest=tmp_path)["warnings"]) == 2
    assert contents(tmp_path)["site.yml"] == before


@pytest.mark.parametrize("name", ["site.yml", "taken"])
def test_a_file_for_dest_is_refused_before_the_login(vcenter, tmp_path, name):
    (tmp_path / "taken").touch()
    assert "is not a folder" in fails("gpu_export", "invalid_input", dest=tmp_path / name)["msg"]
    assert vcenter.requests == []


def test_a_typo_in_the_switch_that_hides_names_is_an_error():
    errors, _warnings = judged_near_misses({"gpuops_export_anonymise": True}, variable_names(), shared_variables())
    assert "Did you mean 'gpuops_export_anonymize'?" in errors[0]
