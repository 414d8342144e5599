from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.bench.__main__ import PAGE, parse
from ansible_collections.gpuops.vsphere.tests.bench.comparison import Key
from ansible_collections.gpuops.vsphere.tests.bench.figures import figures
from ansible_collections.gpuops.vsphere.tests.bench.measuring import Run
from ansible_collections.gpuops.vsphere.tests.bench.tables import table, with_figures
from ansible_collections.gpuops.vsphere.tests.bench.whole_runs import PARTS


def runs(*seconds, requests=6, megabytes=60):
    return [Run(value, 1, megabytes * 10**6, "", 0, requests, 0, 1, []) for value in seconds]


def test_each_target_is_judged_by_the_median():
    tables = figures(
        {
            Key("graphics", 64, 20, "ours"): runs(1, 2, 90),
            Key("graphics", 64, 20, "peer"): runs(10, requests=460),
            Key("graphics", 64, 20, "bare"): runs(1.6),
            Key("graphics", 640, 20, "ours"): runs(22, requests=21, megabytes=300),
            Key("graphics", 640, 20, "peer"): runs(110, requests=4492),
            Key("graphics", 640, 20, "bare"): runs(11),
        }
    )
    assert "| 64 | 460 | 6 | 12: met | 10.00 s | 2.00 s | 5.0x | 5x: met |" in tables["peers"]
    assert "| 640 | 4,492 | 21 | 20: **missed** | 110.00 s | 22.00 s | 5.0x | 40x: **missed** |" in tables["peers"]
    assert "| 1.25x | 1.25x: met |" in tables["bare"]
    assert "| 2.00x | 1.25x: **missed** |" in tables["bare"]
    assert "| 11.0x | 5.0x | 10x: **missed** | 300 MB | 300 MB: **missed** |" in tables["growth"]


def test_the_manual_gets_the_figures_without_their_targets():
    measured = {"peers": table(["Hosts", "Target", "Time", "Target"], [[1000, "6: met", "2 s", ""]]), "runs": "x"}
    page = "<!-- peers -->\n\n{}\n\n<!-- /peers -->"
    assert with_figures(page.format("old"), measured) == page.format("| Hosts | Time |\n|---|---|\n| 1,000 | 2 s |")


def test_the_manual_has_a_place_for_its_tables_and_keeps_its_text():
    page = PAGE.read_text(encoding="utf-8")
    names = ["peers", "machine", "calculations", "plans", "room", "machine of whole runs", *PARTS]
    once = with_figures(page, {name: f"the new {name}" for name in names})
    assert once.count("the new ") == len(names)
    assert with_figures(once, dict.fromkeys(names, "x")) == with_figures(page, dict.fromkeys(names, "x"))
    assert [line for line in once.splitlines() if line.startswith("#")] == [
        line for line in page.splitlines() if line.startswith("#")
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--hosts 0", "start at 1"),
        ("--write --hosts 8", "replaces every figure"),
        ("--write --only pool", "replaces every figure"),
        ("", "GPUOPS_PEERS"),
    ],
)
def test_bad_options_are_refused_before_any_work(arguments, words, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("GPUOPS_PEERS", str(tmp_path))
    with pytest.raises(SystemExit):
        parse(arguments.split())
    assert words in capsys.readouterr().err
