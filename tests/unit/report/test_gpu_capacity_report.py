"""The module against the lab, and what it does to the files."""

from __future__ import annotations

import errno
import json
import os
import stat

import pytest

from ansible_collections.gpuops.vsphere.tests.support.modules import fails, refuses, succeeds
from ansible_collections.gpuops.vsphere.tests.support.reports import SAMPLE, sample, troubled_fleet

MODULE = "gpu_capacity_report"
ALL = ["html", "json", "csv", "prometheus", "table"]
ENDINGS = (".html", ".json", ".csv", ".prom", ".txt", "-usage.csv", "-gpus.csv")
LONG_AGO = "2020-01-02T03:04:05Z"


def identities(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.iterdir()}


def stored(folder):
    return json.loads((folder / "gpu-capacity.json").read_text())


def shapes(value, path=""):
    """Every key's path with the types that occur under it."""
    if isinstance(value, dict):
        return {shape for key, item in value.items() for shape in shapes(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {shape for item in value for shape in shapes(item, f"{path}[]")}
    return {(path, "any")} if value is None else {(path, "any"), (path, type(value).__name__)}


def test_check_mode_predicts_a_real_run_and_the_second_changes_nothing(demo, tmp_path):
    dest = tmp_path / "new" / "reports"
    predicted = succeeds(MODULE, dest=dest, formats=ALL, check=True)
    assert (list(tmp_path.iterdir()), predicted["files"]) == ([], [])

    real = succeeds(MODULE, dest=dest, formats=ALL)
    assert real["changed"]
    assert real["files"] == [str(dest / f"gpu-capacity{ending}") for ending in ENDINGS]
    assert sorted(real["files"]) == sorted(map(str, dest.iterdir()))
    assert [predicted[key] for key in ("changed", "changes", "diff")] == [True, real["changes"], real["diff"]]

    before = identities(dest)
    again = succeeds(MODULE, dest=dest, formats=ALL)
    assert (again["changed"], again["files"], identities(dest)) == (False, real["files"], before)
    assert demo.writes == []


def test_a_later_time_is_no_change_but_a_stopped_vm_is(demo, tmp_path):
    succeeds(MODULE, dest=tmp_path, formats="json")
    earlier = tmp_path / "earlier.json"
    earlier.write_text(json.dumps({**stored(tmp_path), "as_of": LONG_AGO}))
    dest = tmp_path / "reports"
    succeeds(MODULE, src=earlier, dest=dest, formats=ALL)

    assert not succeeds(MODULE, dest=dest, formats=ALL)["changed"]
    assert stored(dest)["as_of"] == LONG_AGO
    assert "2020-01-02 03:04:05 UTC" in (dest / "gpu-capacity.html").read_text()

    demo.state.remove_vm("desktop-1")
    assert len(succeeds(MODULE, dest=dest, formats=ALL)["changes"]) == len(ENDINGS)
    assert stored(dest)["as_of"] > LONG_AGO
    assert "2020-01-02" not in (dest / "gpu-capacity.html").read_text()


def test_a_damaged_file_is_replaced_alone_and_keeps_its_mode(demo, tmp_path):
    succeeds(MODULE, dest=tmp_path)
    page = tmp_path / "gpu-capacity.html"
    page.write_bytes(b"\xff cut short")
    page.chmod(0o640)
    assert succeeds(MODULE, dest=tmp_path)["changes"] == [f"{page}: write the report"]
    assert (page.read_text().endswith("</html>\n"), stat.S_IMODE(page.stat().st_mode)) == (True, 0o640)


def test_a_collector_can_read_a_new_file_and_a_link_is_followed(demo, tmp_path):
    link = tmp_path / "gpu-capacity.prom"
    link.symlink_to(tmp_path / "collector" / "gpu.prom")
    previous = os.umask(0o022)
    try:
        succeeds(MODULE, dest=tmp_path, formats="prometheus")
    finally:
        os.umask(previous)
    assert (link.is_symlink(), stat.S_IMODE(link.stat().st_mode)) == (True, 0o644)


def test_a_full_disk_leaves_the_old_file_whole(demo, tmp_path, monkeypatch):
    old = tmp_path / "gpu-capacity.prom"
    old.write_text("old 1\n")

    def no_space(descriptor):
        assert [path.name for path in tmp_path.glob("*.prom")] == [old.name]
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    result = fails(MODULE, "task_failed", dest=tmp_path, formats="prometheus")
    assert result["msg"] == f"Cannot write '{old}': No space left on device."
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old 1\n")


@pytest.mark.parametrize("formats", ["HTML,Json", " html  json ", ["Html ", "JSON", "html"]])
def test_formats_as_people_type_them(demo, tmp_path, formats):
    succeeds(MODULE, dest=tmp_path, formats=formats, name=2026)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["2026.html", "2026.json"]


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"formats": ["html", "pdf"]}, "invalid_input", "no format 'pdf'. Choose from html, json"),
        ({"formats": []}, "invalid_input", "formats is empty"),
        ({"name": "../report"}, "invalid_input", "is not a plain file name"),
        ({"dest": ""}, "invalid_input", "dest is empty"),
        ({"dest": "report.html"}, "invalid_input", "looks like a file"),
        ({"dest": "taken/reports"}, "precondition", "Not a directory"),
        ({"cluster": "GPU Clutser"}, "not_found", "Did you mean 'GPU Cluster'"),
        ({"src": "missing.json"}, "not_found", "no file 'missing.json'"),
        ({"src": "taken"}, "invalid_input", "is not JSON"),
    ],
)
def test_bad_input_writes_nothing(demo, tmp_path, monkeypatch, options, code, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").write_text("a file")
    assert message in refuses(demo, MODULE, code, **{"dest": "reports", **options})
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_a_folder_that_is_not_writable_fails_in_check_mode_too(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path.resolve())
    assert "is not writable" in refuses(demo, MODULE, "precondition", dest=tmp_path / "reports")


def test_todays_json_keeps_every_key_and_type_of_the_frozen_sample(start_vcenter, tmp_path):
    start_vcenter(troubled_fleet())
    succeeds(MODULE, dest=tmp_path)
    assert shapes(sample()) <= shapes(stored(tmp_path))


def test_the_frozen_sample_renders_without_a_vcenter(demo, tmp_path):
    result = succeeds(MODULE, src=SAMPLE, dest=tmp_path, formats=ALL)
    assert (len(result["files"]), demo.requests) == (len(ALL), [])
    assert stored(tmp_path) == sample()


@pytest.mark.parametrize("version", ["7.0.3", "8.0.3", "9.0"])
def test_the_rows_are_those_of_dpp_capacity(start_vcenter, tmp_path, version):
    vcenter = start_vcenter(version=version)
    result = succeeds(MODULE, dest=tmp_path)
    assert vcenter.logins == 1
    expected = succeeds("dpp_capacity", per_host=True)["capacity"]
    assert stored(tmp_path)["capacity"] == expected
    assert result["capacity"] == [row for row in expected if row["scope"] == "cluster"] != []


def test_on_vsphere_8_unused_profiles_are_folded_and_other_models_left_out(start_vcenter):
    start_vcenter(troubled_fleet(), version="8.0.3")
    lines = [" ".join(line.split()) for line in succeeds(MODULE, per_host="false")["table"]]
    assert {
        "Compute nvidia_l4-4a/c/q 0 24 48 12",
        "Compute nvidia_l4-12a/q 0 9 16 5",
        "Compute nvidia_l4-12c 5 9 16 5",
        "Compute 15b3:101d (rdma) 0 1 1 0",
        "- edge.example.com grid_t4-16c/q 0 1 1",
    } <= set(lines)
    assert any(line.endswith("nvidia_l4-4a/c/q 0 >=3 4 ? (1)") for line in lines)
    assert any(line.startswith("The figures are an estimate") for line in lines)
    assert not any(line.startswith("Compute grid_t4") for line in lines)


def test_drift_in_the_driver_shows_on_request(start_vcenter, tmp_path):
    hosts = [{"name": "a", "driver": "550.54.10"}, {"name": "b", "driver": "580.65.05"}]
    start_vcenter({"clusters": [{"name": "C", "host_defaults": {"devices": ["L4"]}, "hosts": hosts}]}, version="8.0.3")
    succeeds(MODULE, dest=tmp_path, driver_packages=True)
    (drift,) = stored(tmp_path)["drift"]
    assert drift["values"] == [{"value": "550.54.10", "hosts": ["a"]}, {"value": "580.65.05", "hosts": ["b"]}]


def test_a_source_that_nests_without_end_is_refused(tmp_path):
    source = tmp_path / "deep.json"
    source.write_text("[" * 200_000)
    assert "is not JSON" in fails(MODULE, "invalid_input", src=source, dest=tmp_path / "out")["msg"]


@pytest.mark.parametrize(
    ("table", "key", "value"), [("gpus", "vms", None), ("gpus", "vms", [{}]), ("hosts", "host", 7)]
)
def test_a_source_with_a_damaged_row_is_refused(tmp_path, table, key, value):
    report = json.loads(SAMPLE.read_text())
    report[table][0][key] = value
    source = tmp_path / "edited.json"
    source.write_text(json.dumps(report))
    assert "is damaged" in fails(MODULE, "invalid_input", src=source, dest=tmp_path / "out")["msg"]
    assert not (tmp_path / "out").exists()
