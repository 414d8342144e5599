from __future__ import annotations

import os
from contextlib import ExitStack

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.tanzu import ManagementCluster


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Empty, and no variable leads to a vCenter, a cloud or a cluster."""
    for name in list(os.environ):
        if name.startswith(("K8S_AUTH_", "VMWARE_", "KUBECONFIG", "AWS_", "AZURE_", "VSPHERE_", "XDG_")):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def make_tanzu(shared_plain_cluster, home, monkeypatch):
    with ExitStack() as stack:
        started = []

        def start(platform, **options):
            started.append(stack.enter_context(ManagementCluster(platform, lent=[shared_plain_cluster], **options)))
            monkeypatch.setenv("PATH", started[-1].env["PATH"])
            return started[-1]

        yield start
        errors = [*shared_plain_cluster.errors, *(error for tanzu in started for error in tanzu.errors)]
        shared_plain_cluster.errors.clear()
        assert errors == []


@pytest.fixture
def aws(make_tanzu):
    return make_tanzu("aws")
