from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ansible_collections.gpuops.vsphere.tests.support.awx_api import AwxApi
from ansible_collections.gpuops.vsphere.tests.support.awx_jobs import PROJECT, Launcher, image_environment
from ansible_collections.gpuops.vsphere.tools.checkout import copy_sources


@pytest.fixture(scope="session")
def peer_collections():
    """The folder that holds awx.awx and kubernetes.core."""
    if not os.environ.get("GPUOPS_PEERS"):
        pytest.skip("GPUOPS_PEERS does not name a venv with the ansible package")
    (folder,) = Path(os.environ["GPUOPS_PEERS"]).glob("lib/python3*/site-packages")
    return folder


@pytest.fixture(scope="session")
def run_in_image(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")

    def run(*command, cwd, collections, env=None, succeeds=True):
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**image_environment(home, collections), **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture(scope="session")
def repository(tmp_path_factory, run_in_image):
    """The project as its user commits it: with the collection's tarball."""
    folder = tmp_path_factory.mktemp("user")
    shutil.copytree(PROJECT, folder / "project")
    copy_sources(folder / "sources")
    build = ("ansible-galaxy", "collection", "build", "--output-path", folder / "project/collections")
    run_in_image(*build, cwd=folder / "sources", collections=folder)
    return folder / "project"


@pytest.fixture(scope="session")
def installed(repository, tmp_path_factory, run_in_image):
    """The collections that AWX installs when it reads the project."""
    folder = tmp_path_factory.mktemp("requirements_collections")
    install = ("ansible-galaxy", "collection", "install", "--offline", "-r", "collections/requirements.yml")
    run_in_image(*install, cwd=repository, collections=folder)
    return folder


@pytest.fixture(scope="session")
def awx(peer_collections, run_in_image):
    settings = ("-e", "awx_project_url=https://git.example.com/gpu.git awx_image=registry.example.com/gpuops-ee")
    with AwxApi() as api:
        playbook = ("ansible-playbook", "setup/configure_awx.yml", *settings)
        run_in_image(*playbook, cwd=PROJECT, collections=peer_collections, env=api.env)
        yield api


@pytest.fixture
def launch(awx, installed, tmp_path):
    return Launcher(awx, installed, tmp_path).launch
