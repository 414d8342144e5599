"""Each format, rendered from the frozen sample of the stored format."""

from __future__ import annotations

import csv
import io
import json
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.estimate import ZERO_REASONS
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput, Unsupported
from ansible_collections.gpuops.vsphere.plugins.module_utils._report import (
    capacity_lines,
    document,
    page,
    prometheus,
    spreadsheet,
    terminal,
    view,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._report.io.files import FORMATS
from ansible_collections.gpuops.vsphere.tests.support.reports import ODD_NAMES, SAMPLE, sample

TEXT_KEYS = ("cluster", "host", "profile", "name", "label", "problem", "value", "address", "version")
NAMES = st.lists(
    st.sampled_from(["<b>", "</td>", "&lt;", '"', "'", "\\", "\\n", "\n", "\r", ",", "=", "}", "\x1b", "\u202e", "x"]),
    min_size=1,
    max_size=6,
).map("".join)


class Elements(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        if tag != "bdi":
            self.tags.append((tag, [name for name, value in attrs]))

    def handle_data(self, data):
        self.text += data


def prefixed(value, prefix):
    """The report with `prefix` before every text that comes from vCenter."""
    if isinstance(value, list):
        return [prefixed(item, prefix) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: prefix + item if key in TEXT_KEYS and isinstance(item, str) else prefixed(item, prefix)
        for key, item in value.items()
    }


def csv_rows(report):
    return list(csv.DictReader(io.StringIO(spreadsheet.render(report), newline="")))


def samples(report):
    return [item for family in text_string_to_metric_families(prometheus.render(report)) for item in family.samples]


def values(report, name, **labels):
    return [item.value for item in samples(report) if item.name == name and labels.items() <= item.labels.items()]


def words(lines):
    return [" ".join(line.split()) for line in lines]


def test_the_sample_opens_and_is_written_back_unchanged():
    assert document.render(document.parse(SAMPLE.read_bytes(), "sample")) == SAMPLE.read_text()


@pytest.mark.parametrize("name", ["html", "csv", "prometheus", "table"])
def test_keys_of_a_later_release_are_passed_over(name):
    later = {**sample(), "costs": []}
    later["capacity"] = [{**row, "price": 3} for row in later["capacity"]]
    render = FORMATS[name].render
    assert render(document.parse(json.dumps(later).encode(), "later")) == render(sample())


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"format_version": 2}, Unsupported, "format version 2, but this release reads only version 1"),
        ({"format": "other"}, InvalidInput, "not a report"),
        ({"gpus": [{}]}, InvalidInput, r"gpus\[0\] lacks 'cluster'"),
        ({"hosts": None}, InvalidInput, "hosts is not a list"),
        ({"capacity": [{**sample()["capacity"][0], "max": "8"}]}, InvalidInput, r"capacity\[0\].max is neither"),
    ],
)
def test_what_cannot_be_opened_is_refused(change, error, message):
    with pytest.raises(error, match=message):
        document.parse(json.dumps({**sample(), **change}).encode(), "file")


def test_csv_has_every_row_and_leaves_the_unknown_empty():
    rows = {(row["cluster"], row["host"], row["profile"]): row for row in csv_rows(sample())}
    assert len(rows) == len(sample()["capacity"])
    figures = ("consumed", "remaining", "max", "remaining_if_host_fails")
    assert [rows["Compute", "", "L4 12C"][key] for key in figures] == ["5", "9", "16", "5"]
    assert [rows["Compute", "", "L4 4Q"][key] for key in figures] == [""] * 4
    assert rows["Compute", "esx1.example.com", "L4 12C"]["remaining"] == "0"
    assert rows["Compute", "", "RDMA NIC"]["directpath_device"] == "15b3:101d (rdma)"


@pytest.mark.parametrize("start", ["=", "+", "-", "@", " =", "\t=", "\r=", "\n@", "\uff1d", "\u200b="])
def test_csv_names_are_no_formulas(start):
    row = csv_rows(prefixed(sample(), start))[-1]
    assert (row["host"], row["profile"]) == (f"'{start}edge.example.com", f"'{start}L4 4Q")


def test_csv_quotes_text_so_that_no_other_separator_starts_a_cell():
    assert ',"a;=1;edge.example.com",' in spreadsheet.render(prefixed(sample(), "a;=1;"))


def test_prometheus_has_the_figures_and_no_sample_for_the_unknown():
    report = sample()
    assert values(report, "gpuops_cluster_profile_remaining", cluster="Compute", profile="L4 12C") == [9]
    assert sum(values(report, "gpuops_host_profile_remaining", cluster="Compute", profile="L4 12C")) == 9
    assert values(report, "gpuops_cluster_profile_remaining_if_host_fails", cluster="Compute", profile="L4 12C") == [5]
    assert values(report, "gpuops_host_profile_zero_reason", host="esx1.example.com", reason="full") == [1, 1]
    assert values(report, "gpuops_gpu_memory_stranded_bytes", host="esx6.example.com") == [24 * 1024**3] * 2
    assert values(report, "gpuops_host_reboot_required", host="esx3.example.com") == [1]
    assert values(report, "gpuops_report_info", source="vcenter") == [1]
    assert [item for item in samples(report) if item.labels.get("profile") == "L4 4Q"] == []
    assert {item.name: item.value for item in samples(report) if item.labels.get("host") == "esx5.example.com"} == {
        "gpuops_host_reachable": 0,
        "gpuops_host_in_maintenance": 0,
    }


def test_clusters_of_one_name_stay_apart():
    report = json.loads(SAMPLE.read_text().replace(json.dumps(ODD_NAMES["cluster"]), '"Compute"'))
    series = [(item.name, *sorted(item.labels.items())) for item in samples(report)]
    assert len(series) == len(set(series))
    assert len({group.name for group in view.groups(report)}) == 3


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(NAMES)
def test_names_stay_text_in_every_format(prefix):
    report, host = prefixed(sample(), prefix), f"{prefix}edge.example.com"
    plain = prefixed(sample(), "x")
    assert json.loads(document.render(report)) == report
    assert values(report, "gpuops_host_reachable", host=host) == [1]
    assert len(samples(report)) == len(samples(plain))
    assert csv_rows(report)[-1]["host"] in (host, f"'{host}")
    shown = Elements(page.render(report))
    assert shown.tags == Elements(page.render(plain)).tags
    assert view.printable(host) in shown.text
    assert all(line.isprintable() for line in capacity_lines.capacity_table(report))


def test_the_table_shows_figures_reasons_and_the_host_failure():
    lines = words(capacity_lines.capacity_table(sample()))
    assert lines[0] == "CLUSTER HOST PROFILE CONSUMED REMAINING MAX IF A HOST FAILS NOTE"
    assert {
        "Compute L4 12C 5 9 16 5",
        "Compute L4 4Q ? ? ? ? (1)",
        "Compute esx1.example.com L4 12C 4 0 4 full",
        "Compute esx4.example.com L4 12C 0 0 0 host in maintenance",
        "Compute esx5.example.com (all) ? ? ? (2)",
        "(2) the host is not responding",
        "Stranded: 48 GB on 2 GPUs. This memory is free, but no vGPU can use it.",
        "Waiting for a reboot: esx3.example.com.",
    } <= set(lines)


def test_the_table_drops_hosts_and_then_unused_profiles_and_says_so():
    clusters, busy = (words(capacity_lines.capacity_table(sample(), limit)) for limit in (10, 5))
    assert {"Compute L4 12C 5 9 16 5", "Compute RDMA NIC 0 1 1 0"} <= set(clusters)
    assert not any(line.startswith("Compute esx") for line in clusters)
    assert "(hosts)" in clusters[-1]
    assert "Compute L4 12C 5 9 16 5" in busy
    assert "Compute RDMA NIC 0 1 1 0" not in busy
    assert "(hosts, unused profiles)" in busy[-1]


def test_the_table_ends_however_many_standalone_hosts_there_are():
    row = {**sample()["capacity"][-1], "problem": None, "consumed": 1, "remaining": 1, "max": 2}
    report = {**sample(), "capacity": [{**row, "host_moid": f"host-{number}"} for number in range(1000, 1640)]}
    assert capacity_lines.capacity_table(report)[-1].startswith("Not shown: 520 rows (all after the first 120).")
    assert capacity_lines.render(report).count("edge.example.com") == 640


def test_reservations_and_mixed_sources_show_only_where_they_occur():
    report = sample()
    row = next(row for row in report["capacity"] if (row["cluster"], row["profile"]) == ("Compute", "L4 12C"))
    row.update(unused_reservation=2, source="estimate")
    assert "Compute L4 12C 5 9 16 2 5 estimate" in words(capacity_lines.capacity_table(report))
    assert "2 reserved, estimate" in page.render(report)


def test_wide_letters_keep_columns_aligned():
    assert terminal.table(("A", "N"), [("\u6771\u4eac", 1), ("e\u0301", None)], figures=("N",)) == [
        "A     N",
        "\u6771\u4eac  1",
        "e\u0301     ?",
    ]


def test_every_zero_reason_has_words():
    assert set(view.REASONS) == {*ZERO_REASONS, "reserved"}


def test_the_page_never_adds_up_the_unknown_to_zero():
    report = sample()
    for gpu in report["gpus"]:
        gpu.update(used_gb=None, free_gb=None, stranded_gb=None, problem="no telling")
    report["gpus"][0]["used_gb"] = 3
    text = Elements(page.render(report)).text
    assert "\u22653 GB in use of 328 GB" in text
    assert "? GB stranded" in text
    assert "Not known: no telling" in text
    assert "0 GB" not in text


def test_an_empty_scope_renders():
    empty = {**sample(), **{name: [] for name in document.KEYS}}
    assert "No host in this scope has a GPU." in page.render(empty)
    assert capacity_lines.capacity_table(empty) == ["No profile has any capacity in this scope."]
    assert (csv_rows(empty), samples(empty)) == ([], [])
