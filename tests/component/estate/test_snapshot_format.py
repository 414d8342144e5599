"""The format of a snapshot: a stored one still opens, and a bad one is refused in a sentence."""

from __future__ import annotations

import json
import os
import random
import re
from pathlib import Path

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.estate import document
from ansible_collections.gpuops.vsphere.tests.lab.estate.document import SnapshotError, read_snapshot
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.snapshots import VERSION_1, state_from, version_1

MANUAL = Path(__file__).parents[3] / "docs/export.md"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "snapshot.json"


def refusal(path):
    with pytest.raises(SnapshotError) as refused:
        read_snapshot(path)
    assert str(path) in str(refused.value) and len(str(refused.value)) < 500
    return str(refused.value)


def with_value(path, value):
    snapshot = owner = version_1()
    for step in path[:-1]:
        owner = owner[step]
    owner[path[-1]] = value
    return snapshot


def places(value, path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for key, member in members for found in [(*path, key), *places(member, (*path, key))]]


def keys_of(shape):
    shape = getattr(shape, "shape", shape)
    if isinstance(shape, dict):
        return {*shape, *(key for member in shape.values() for key in keys_of(member))}
    return keys_of(shape[0]) if isinstance(shape, list) else keys_of(shape) if hasattr(shape, "shape") else set()


def test_a_stored_snapshot_of_version_1_still_starts_the_lab(start_vcenter):
    start_vcenter(state_from(VERSION_1))

    row = succeeds("dpp_capacity", names=["L4 12C"])["capacity"][0]
    assert (row["cluster"], row["consumed"], row["remaining"], row["max"]) == ("GPU Cluster", 2, 1, 4)
    assert row["unused_reservation"] == 1


def test_the_manual_names_every_field():
    assert keys_of(document.SHAPE) - set(re.findall(r"`(\w+)`", MANUAL.read_text())) == set()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again_opens(file, encoding):
    file.write_bytes(json.dumps({**version_1(), "a_later_field": 1}, indent=4).replace("\n", "\r\n").encode(encoding))
    assert read_snapshot(file)["hosts"] == version_1()["hosts"]


@pytest.mark.parametrize("version", ["7.0.3", "8.0.2", "9.0.1.0", "9.2.0"])
def test_the_lab_takes_the_version_of_the_snapshot(start_vcenter, file, version):
    file.write_text(json.dumps(with_value(("vcenter", "version"), version)))
    start_vcenter(state_from(file))

    assert version.startswith(succeeds("vcenter_info")["vcenter"]["version"])
    sources = {row["source"] for row in succeeds("dpp_capacity")["capacity"]}
    assert sources == {"vcenter" if version.startswith("9") else "estimate"}


def test_a_file_that_is_cut_short_anywhere_is_refused(file):
    content = VERSION_1.read_bytes().rstrip()
    for length in (*range(0, len(content), 499), len(content) - 1):
        file.write_bytes(content[:length])
        assert "is cut short, damaged or not JSON" in refusal(file)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"\xff\x00\x9c" * 50, "not JSON"),
        (b"[" * 1_000_000, "not JSON"),
        (b"gpuops_vsphere_cluster: GPU\n", "at line 1, column 1"),
        (b"[]", "is not a snapshot"),
        (b'{"version": 1, "capacity": []}', "is not a snapshot"),
    ],
    ids=["binary", "nested", "site file", "list", "report"],
)
def test_another_kind_of_file_is_refused(file, content, said):
    file.write_bytes(content)
    assert said in refusal(file)


@pytest.mark.parametrize(
    ("path", "value", "said"),
    [
        (("version",), 2, "has format version 2, and this checkout reads version 1"),
        (("version",), True, "version is true"),
        (("vcenter", "version"), "6.7.0", "the lab needs 7.0 or later"),
        (("vcenter",), {}, "vcenter.version is missing"),
        (("hosts", 1, "devices", 0, "address"), "3b", 'hosts[1].devices[0].address is "3b", not a PCI address'),
        (("hosts", 0, "devices", 0, "virtual_functions_configured"), 10**9, "not a whole number from 0 to 4096"),
        (("vms", 0, "name"), "a\x1b[2J", "vms[0].name is"),
        (("vms", 0, "host"), "host-9999", 'vms[0].host is "host-9999", which is not among the hosts'),
        (("hosts",), lambda hosts: hosts * 2, "twice"),
        (("hosts",), [{}] * 2_501, "more than 2,500 hosts"),
        (("vms",), [{}] * 45_001, "more than 45,000 vms"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isprintable() else "",
)
def test_a_newer_or_damaged_snapshot_is_refused_with_the_place(file, path, value, said):
    file.write_text(json.dumps(with_value(path, value(version_1()[path[0]]) if callable(value) else value)))
    assert said in refusal(file)


def test_what_is_too_large_or_no_file_is_refused_unread(file, tmp_path):
    assert "No such file" in refusal(file)
    assert "is not a file" in refusal(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert "is not a file" in refusal(tmp_path / "pipe")
    file.touch()
    os.truncate(file, document.MOST_BYTES + 1)
    assert "larger than 64 MiB" in refusal(file)


def test_any_one_changed_value_is_refused_or_gives_a_lab(file):
    dice, outcomes = random.Random(1), set()
    for path in dice.sample(places(version_1()), 400):
        file.write_text(json.dumps(with_value(path, dice.choice([None, None, "", "x", 0, 1, [], {}, True, False]))))
        try:
            outcomes.add(type(state_from(file)).__name__)
        except SnapshotError:
            outcomes.add("refused")
    assert outcomes == {"refused", "Copy"}
