"""The benchmark still runs, with the real peers. No time is asserted."""

from __future__ import annotations

import subprocess
import sys
from contextlib import closing

import pytest

from ansible_collections.gpuops.vsphere.tests.bench import whole_runs
from ansible_collections.gpuops.vsphere.tests.bench.cases import CASES
from ansible_collections.gpuops.vsphere.tests.bench.measuring import BenchFailed, Client, LabProcess


def test_ours_and_the_peers_do_the_same_work():
    command = [sys.executable, "-m", "ansible_collections.gpuops.vsphere.tests.bench", "--hosts", "2", "--runs", "1"]
    command += ["--latency", "0", "--only", "passthrough-change", "capacity"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr
    for row in (
        "changes | 2 | 0 ms | ours | 10 |",
        "changes | 2 | 0 ms | peer | 34 |",
        "host | 2 | 0 ms | peer | 19 |",
    ):
        assert row in done.stdout


@pytest.mark.parametrize(
    ("code", "words"), [("pass", "had to leave"), ("raise SystemExit('no luck')", "failed:\nno luck")]
)
def test_a_client_that_does_not_do_the_work_is_not_timed(code, words):
    case = CASES["passthrough-change"]
    with closing(LabProcess(case.fleet(1))) as lab, pytest.raises(BenchFailed, match=words):
        lab.run(Client([sys.executable, "-c", code]), 0, case.must_do(1))


def test_the_whole_runs_do_their_work_on_small_fleets():
    assert "\n| 2 | 3 | 2 | " in whole_runs.site(2, [(3, 2)])
    assert "\n| 2 | " in whole_runs.inventory([2])
    assert "\n| 3 | 1 | " in whole_runs.pool([3])
    assert "| `export` | 2 | 5 | " in whole_runs.export(2, 5)
