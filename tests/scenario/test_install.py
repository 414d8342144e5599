"""The collection as a user gets it: installed away from the checkout, beside only ansible-core and requirements.txt."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.support.manual import blocks
from ansible_collections.gpuops.vsphere.tests.support.offline import online
from ansible_collections.gpuops.vsphere.tests.support.runbooks import first_missing_line
from ansible_collections.gpuops.vsphere.tools.checkout import COLLECTION, ROOT, copy_sources, git
from ansible_collections.gpuops.vsphere.tools.lab import READABLE_OUTPUT

SITE_FILES = (ROOT / "examples/site.yml", ROOT / "tests/lab/demo-vars.yml")


def run(*command, cwd, env):
    done = subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1200, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def user_env(tmp_path_factory):
    """The variables of a shell with a fresh venv, in which nothing leads back to the checkout."""
    folder = tmp_path_factory.mktemp("user")
    dropped = ("PYTHONPATH", "VIRTUAL_ENV", "ANSIBLE_", "VMWARE_", "K8S_AUTH_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    (folder / "ansible.cfg").write_text(f"[defaults]\ninventory = {os.devnull}\nremote_tmp = {folder / 'tmp'}\n")
    env |= {
        "PATH": f"{folder / 'venv/bin'}{os.pathsep}{env['PATH']}",
        "ANSIBLE_CONFIG": str(folder / "ansible.cfg"),
        "ANSIBLE_HOME": str(folder / "ansible"),
    }
    run(sys.executable, "-m", "venv", folder / "venv", cwd=folder, env=env)
    # Compiling all of the Kubernetes client would take longer than the rest, and a run imports little of it.
    libraries = ("--no-compile", "ansible-core", "-r", "requirements.txt", "-c", "tools/requirements/constraints.txt")
    run(folder / "venv/bin/python", "-m", "pip", "install", *libraries, cwd=ROOT, env=online(env))
    return env


def install(way, folder, user_env):
    """Afterwards the folder's `collections` holds the collection. The sources it came from are gone."""
    sources = folder / "sources"
    copy_sources(sources)
    if way == "tarball":
        run("ansible-galaxy", "collection", "build", "--output-path", folder, cwd=sources, env=user_env)
        (origin,) = folder.glob("gpuops-vsphere-*.tar.gz")
    else:
        git(sources, "add", "--all")
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
        git(sources, *identity, "commit", "--message", "Snapshot")
        origin = f"git+{sources.as_uri()}"
    env = user_env | {"ANSIBLE_COLLECTIONS_PATH": str(folder / "collections")}
    run("ansible-galaxy", "collection", "install", origin, cwd=folder, env=env)
    shutil.rmtree(sources)
    return folder, env


@pytest.fixture(scope="module")
def installed(user_env, tmp_path_factory):
    return install("tarball", tmp_path_factory.mktemp("tarball"), user_env)


def test_an_install_from_git_is_the_same_as_one_from_the_tarball(installed, user_env, tmp_path):
    def files(folder):
        collection = folder / "collections" / COLLECTION
        # The two lists of files are written by the installer, in the order in which it met them.
        own = [path for path in collection.rglob("*") if path.name not in ("FILES.json", "MANIFEST.json")]
        return {
            path.relative_to(collection): path.read_bytes() for path in own if path.is_file() and path.suffix != ".pyc"
        }

    install("git", tmp_path, user_env)
    assert files(tmp_path) == files(installed[0]) != {}


def test_the_install_holds_the_product_and_no_development_files(installed):
    folder, env = installed
    collection = folder / "collections" / COLLECTION

    listing = json.loads(run("ansible-doc", "--list", "--json", "gpuops.vsphere", cwd=folder, env=env))

    modules = {f"gpuops.vsphere.{path.stem}" for path in ROOT.glob("plugins/modules/[!_]*.py")}
    assert modules
    assert set(listing) == modules
    for part in ("roles", "playbooks", "examples", "meta"):
        assert sorted(os.listdir(collection / part)) == sorted(os.listdir(ROOT / part))
    assert (collection / "requirements.txt").read_text() == (ROOT / "requirements.txt").read_text()
    assert not {"tests", "tools", "Makefile", ".build", ".ci", ".git"} & set(os.listdir(collection))


def test_site_runs_from_the_install(installed, make_lab):
    folder, env = installed
    site = {}
    for path in SITE_FILES:
        shutil.copy(path, folder)
        site |= yaml.safe_load(path.read_text())
    lab = make_lab()

    variables = [argument for path in SITE_FILES for argument in ("-e", f"@{path.name}")]
    output = run("ansible-playbook", "gpuops.vsphere.site", *variables, cwd=folder, env=env | lab.env | READABLE_OUTPUT)

    demo_excerpt = blocks(ROOT / "README.md", "text")[0]
    assert first_missing_line(demo_excerpt, output) is None
    state = lab.vcenter.state
    assert set(lab.vcenter.reboots.values()) == {1}
    assert [host.name for host in state.hosts if host.in_maintenance] == []
    assert lab.vcenter.open_sessions == 0
    vgpus = {declared["name"]: declared.get("vgpus", []) for declared in site["gpu_vm_class_classes"]}
    assert {name: list(state.vm_classes[name].vgpus) for name in vgpus} == vgpus
    assert site["tkg_gpu_cluster_clusters"]
    for cluster in site["tkg_gpu_cluster_clusters"]:
        pools = [pool for pool in cluster["node_pools"] if pool.get("gpu")]
        workers = sum(pool.get("replicas", pool.get("initial_replicas")) for pool in pools)
        nodes = lab.supervisor.workload(cluster["namespace"], cluster["name"]).api.items("/api/v1/nodes")
        assert sum(int(node["status"]["allocatable"].get("nvidia.com/gpu", 0)) > 0 for node in nodes) == workers > 0
