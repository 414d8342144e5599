"""The rules that make a green `make test` mean something, and keep it away from the user's own systems."""

from __future__ import annotations

import configparser
import os
import sys

import pytest

from ansible_collections.gpuops.vsphere.tools import environment, pip_settings, runner, suites
from ansible_collections.gpuops.vsphere.tools.results import Result, judged, junit_counts


@pytest.mark.parametrize(
    ("status", "counts", "expected"),
    [
        (0, Result(passed=3, skipped=1), Result(passed=3, skipped=1)),
        (1, Result(passed=3, failed=2), Result(passed=3, failed=2)),
        (2, Result(passed=3), Result(passed=3, failed=1, problem="exit status 2")),
        (0, Result(), Result(failed=1, problem="ran nothing")),
        (0, Result(skipped=4), Result(failed=1, skipped=4, problem="ran nothing")),
    ],
)
def test_a_suite_passes_only_if_it_ran_something_and_ended_well(status, counts, expected):
    assert judged(status, counts) == expected


def test_each_junit_case_counts_once(tmp_path):
    bodies = ["", "<system-out/>", "<failure/>", "<failure/><error/>", "<skipped/><error/>", "<skipped/>"]
    report = tmp_path / "report.xml"
    report.write_text(f"<testsuite>{''.join(f'<testcase>{body}</testcase>' for body in bodies)}</testsuite>")
    assert junit_counts([report]) == Result(passed=2, failed=3, skipped=1)


def test_later_suites_run_after_a_failure_and_the_totals_come_last(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(runner, "REPORTS", tmp_path)
    chosen = {
        "fails": lambda job: Result(passed=1, failed=2),
        "breaks": lambda job: 1 / 0,
        "passes": lambda job: Result(passed=4),
    }
    assert runner.run_suites(chosen, [], workers=1) == 1
    assert capsys.readouterr().out.splitlines()[-1] == "5 passed, 3 failed"


def test_a_role_without_a_scenario_fails(tmp_path, monkeypatch):
    (tmp_path / "roles/new_role").mkdir(parents=True)
    monkeypatch.setattr(suites, "ROOT", tmp_path)
    result = suites.molecule([])["molecule new_role"](suites.Job(tmp_path / "log", [], alone=False))
    assert result == Result(failed=1, problem="extensions/molecule/new_role/molecule.yml is missing")


@pytest.mark.parametrize(
    "name", ["VMWARE_HOST", "K8S_AUTH_API_KEY", "KUBECONFIG", "HELM_KUBETOKEN", "ANSIBLE_INVENTORY", "HOME"]
)
def test_the_users_own_settings_do_not_reach_a_check(name, monkeypatch, tmp_path):
    monkeypatch.setattr(environment, "build_dir", lambda: tmp_path)
    monkeypatch.setenv(name, "the user's")
    assert "the user's" not in environment.isolated().values()


@pytest.mark.parametrize(("no_proxy", "proxy"), [("", "http://127.0.0.1:3128"), ("localhost", None)])
def test_the_users_pip_settings_reach_ansible_test(no_proxy, proxy, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    (tmp_path / "pip.conf").write_text("[global]\nindex-url = https://a%40b:c@localhost/simple\ntimeout = 1\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("PIP_TIMEOUT", "7")
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    monkeypatch.setattr(environment, "python", lambda: sys.executable)
    monkeypatch.setattr(environment, "home", lambda: tmp_path)
    monkeypatch.setattr(pip_settings, "build_dir", lambda: tmp_path)

    pip_settings.export_pip_settings()

    written = configparser.RawConfigParser()
    written.read(tmp_path / ".pip/pip.conf")
    assert written["global"]["index-url"] == "https://a%40b:c@localhost/simple"
    assert written["global"]["timeout"] == "7"
    assert written["global"].get("proxy") == proxy
    assert (tmp_path / ".pip/pip.conf").stat().st_mode & 0o777 == 0o600
