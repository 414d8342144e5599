from __future__ import annotations

import os
import subprocess
import tempfile

import pytest


@pytest.fixture(autouse=True)
def no_ambient_connection(monkeypatch):
    for name in os.environ:
        if name.startswith(("K8S_AUTH_", "VMWARE_", "HELM_", "KUBECONFIG")):
            monkeypatch.delenv(name)


@pytest.fixture
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def temporary_folder(tmp_path, monkeypatch):
    """Where a module's temporary files go. Ask for it after the lab, whose own files must stay out."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture(params=["4", "3"])
def either_helm(request, monkeypatch, tmp_path):
    if request.param == "3":
        if not os.environ.get("GPUOPS_HELM3"):
            pytest.skip("GPUOPS_HELM3 does not name a Helm 3 program")
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin" / "helm").symlink_to(os.environ["GPUOPS_HELM3"])
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    assert subprocess.check_output(["helm", "version", "--short"], text=True).startswith(f"v{request.param}.")


@pytest.fixture
def passthrough(plain_cluster, chart_repository):
    """Options for gpu_operator."""
    return {
        "kubeconfig": plain_cluster.kubeconfig,
        "chart_repository": chart_repository.url,
        "mode": "passthrough",
        "timeout": 90,
    }


@pytest.fixture
def vgpu(passthrough, plain_cluster):
    """Options for gpu_operator."""
    plain_cluster.registries = {"registry.example.com": ("robot", "PULL-MARKER-41")}
    return {
        **passthrough,
        "mode": "vgpu",
        "driver": {"repository": "registry.example.com/nvidia", "image": "vgpu-guest-driver", "version": "580.95.05"},
        "license_token": "LICENCE-MARKER-97",
        "registry_username": "robot",
        "registry_password": "PULL-MARKER-41",
    }


@pytest.fixture
def supervisor(supervisor_lab, monkeypatch):
    """The shared Supervisor, with the environment pointing at its vCenter."""
    for name, value in supervisor_lab.env.items():
        monkeypatch.setenv(name, value)
    return supervisor_lab.supervisor


@pytest.fixture
def training():
    """Options for tkg_cluster."""
    return {
        "supervisor": {"cluster": "GPU Cluster"},
        "namespace": "ml",
        "name": "training",
        "version": "1.34",
        "storage_class": "vsan-r1",
        "control_plane": {"replicas": 1, "vm_class": "best-effort-medium"},
        "node_pools": [
            {"name": "system", "vm_class": "best-effort-small", "replicas": 1},
            {"name": "gpu", "vm_class": "l4-12c", "gpu": True, "initial_replicas": 2},
        ],
        "timeout": 120,
    }
