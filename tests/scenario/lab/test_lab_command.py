"""python -m ...tests.lab: what it hands to a command, and that it leaves nothing behind."""

from __future__ import annotations

import os
import shutil
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.kube.programs import REQUIRED, missing_programs
from ansible_collections.gpuops.vsphere.tests.lab.kube.schema import read_yaml
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually

LAB = [sys.executable, "-m", "ansible_collections.gpuops.vsphere.tests.lab"]
needs_kubernetes = pytest.mark.skipif(bool(missing_programs()), reason="the Kubernetes programs are not on PATH")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The lab's temporary folder."""
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def run(*arguments, **env):
    return subprocess.run(
        [*LAB, "run", *arguments], env={**os.environ, **env}, capture_output=True, text=True, check=False
    )


def listens(url):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def test_without_the_programs_the_vsphere_half_runs_the_command(scratch):
    result = run("--", "/bin/sh", "-c", "echo $GPUOPS_LAB_KUBERNETES $VMWARE_HOST; exit 7", PATH=str(scratch))
    assert (result.returncode, result.stdout) == (7, "false 127.0.0.1\n")
    assert "only the vSphere half" in result.stderr
    assert list(scratch.iterdir()) == []


def test_bad_fleet_is_named_without_a_traceback(tmp_path):
    result = run("--fleet", str(tmp_path / "absent.yml"), "--", "true")
    assert result.returncode == 1
    assert "absent.yml" in result.stderr
    assert "Traceback" not in result.stderr


@needs_kubernetes
def test_failed_start_says_why_and_leaves_nothing(tmp_path, scratch):
    for name in REQUIRED:
        (tmp_path / name).symlink_to(shutil.which("false" if name == "kube-apiserver" else name))
    result = run("--", "true", PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert result.returncode == 1
    assert "kube-apiserver ended with status 1" in result.stderr
    assert list(scratch.iterdir()) == []


@needs_kubernetes
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_programs_end_with_the_lab(scratch, number):
    with subprocess.Popen([*LAB, "serve", "--plain-cluster"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as lab:
        try:
            assert b"The lab is running" in lab.stderr.readline()
            [internal] = scratch.glob("gpuops-kube-*/internal.kubeconfig")
            api_server = read_yaml(internal)["clusters"][0]["cluster"]["server"]
            assert listens(api_server)
        finally:
            lab.send_signal(number)
        assert b"export GPUOPS_LAB_KUBECONFIG=" in lab.stdout.read()
    eventually(lambda: not listens(api_server) and not internal.parent.exists())
    if number == signal.SIGTERM:
        assert (lab.returncode, list(scratch.iterdir())) == (0, [])
