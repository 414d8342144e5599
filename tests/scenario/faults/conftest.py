from __future__ import annotations

import os

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.io import waiting as _waiting


@pytest.fixture(autouse=True)
def alone_and_brisk(monkeypatch, tmp_path):
    """No variable or file leads to a real server, and a retry comes at once."""
    for name in list(os.environ):
        if name.startswith(("K8S_AUTH_", "VMWARE_", "HELM_", "KUBECONFIG", "AWS_", "AZURE_", "VSPHERE_", "XDG_")):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(_waiting, "RETRY_PAUSES_SECONDS", (0, 0))
