"""The rules that make a green `make test` mean something, and keep it away from the user's own systems."""

from __future__ import annotations

import configparser
import os
import socket
import subprocess
import sys
import zipfile

import pytest

from ansible_collections.gpuops.vsphere.tools import environment, install, matrix, pip_settings, runner, suites
from ansible_collections.gpuops.vsphere.tools.checkout import ToolError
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


def test_the_set_up_shows_a_steps_output_only_if_it_fails(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(install, "build_dir", lambda: tmp_path)
    install._run("succeed", ["sh", "-c", "echo notice; echo warning >&2"])
    with pytest.raises(ToolError, match="Could not download"):
        install._run("download", ["sh", "-c", "echo no index >&2; exit 1"])
    printed = capfd.readouterr()
    assert printed.err == "no index\n"
    assert "notice" not in printed.out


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


# Loopback, but not the lab's own address.
ELSEWHERE = "127.0.0.2"
FETCH = [sys.executable, "-c", "import sys, urllib.request; urllib.request.urlopen(sys.argv[1], timeout=30)"]


@pytest.mark.parametrize(
    ("url", "request_line"),
    [(f"https://{ELSEWHERE}:1/", f"CONNECT {ELSEWHERE}:1"), (f"http://{ELSEWHERE}:1/", f"GET http://{ELSEWHERE}:1/")],
)
def test_a_program_that_leaves_the_lab_is_refused_and_named(refusing_proxy, url, request_line):
    done = subprocess.run([*FETCH, url], capture_output=True, text=True, check=False)
    assert "A check must not leave the lab" in done.stderr
    assert refusing_proxy.take_complaint() == f"tried to leave the lab: {request_line}"


def test_so_is_a_client_in_this_process_that_ignores_the_proxy(refusing_proxy):
    with pytest.raises(socket.gaierror):
        socket.create_connection((ELSEWHERE, 1))
    assert refusing_proxy.take_complaint() == f"tried to leave the lab: {ELSEWHERE}:1"


def test_a_suite_that_leaves_the_lab_fails_though_its_tests_pass(tmp_path):
    def careless(job):
        job.run([*FETCH, f"https://{ELSEWHERE}:1/"])
        return Result(passed=1)

    result = suites.offline(careless, suites.Job(tmp_path / "log", [], alone=False))
    assert result == Result(passed=1, failed=1, problem=f"tried to leave the lab: CONNECT {ELSEWHERE}:1")


def test_a_cached_payload_is_never_stale_and_names_its_own_file(tmp_path):
    env = environment.for_checks() | {"GPUOPS_PAYLOAD_CACHE": str(tmp_path / "cache")}
    code = "import sys; sys.path.insert(0, sys.argv[1]); import task; print(task.run(), task.run.__code__.co_filename)"
    for name, value in (("first.zip", 1), ("second.zip", 1), ("first.zip", 2)):
        with zipfile.ZipFile(tmp_path / name, "w") as payload:
            payload.writestr("task.py", f"def run(): return {value}")
        output = subprocess.check_output([sys.executable, "-c", code, tmp_path / name], env=env, text=True)
        assert output == f"{value} {tmp_path / name}/task.py\n"
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_playbooks_share_a_packed_module(tmp_path):
    env = environment.for_checks() | {"GPUOPS_PACKED_MODULES": str(tmp_path), "ANSIBLE_DEBUG": "1"}
    command = ["ansible", "localhost", "-m", "ansible.builtin.ping"]
    runs = [subprocess.check_output(command, env=env, stdin=subprocess.DEVNULL, text=True) for number in range(2)]
    assert [("Creating module" in output, "pong" in output) for output in runs] == [(True, True), (False, True)]


def test_the_matrix_counts_every_deprecation_but_a_cores_own():
    own = "Using a mapping for `action` is deprecated."
    log = f"p=1 | [DEPRECATION WARNING]: {own}\np=1 | [WARNING]: Other.\np=1 | [DEPRECATION WARNING]: Ours.\n"
    assert [matrix.deprecations(log, versions) for versions in matrix.MATRIX] == [["Ours."], ["Ours.", own]]
