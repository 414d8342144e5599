"""The files of examples/inventories, against two vCenters. The user's vault is all that a test adds."""

from __future__ import annotations

import os
from contextlib import ExitStack

import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.fleets import L4, NIC, fleet, host, written_hosts
from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT

EXAMPLES = ROOT / "examples/inventories"
COLLECTIONS = os.environ.get("ANSIBLE_COLLECTIONS_PATH", "")
EAST = ["esx01.east.example.com", "esx02.east.example.com"]
WEST = ["esx01.west.example.com"]


def site(name, members, **settings):
    user = {"name": f"{name}@vsphere.local", "password": f"{name}-MARKER", "privileges": None}
    return fleet(*(host(member, graphics="shared", **settings) for member in members), users=[user])


@pytest.fixture
def vcenters():
    with ExitStack() as stack:
        east = stack.enter_context(VCenter(site("east", [*EAST, "unlisted"])))
        west = stack.enter_context(VCenter(site("west", WEST, live=False)))
        yield east, west
        assert [(item.open_sessions, item.failed_logins) for item in (east, west)] == [(0, 0), (0, 0)]


@pytest.fixture
def play(vcenters, run_in_image, tmp_path):
    values = {
        f"vault_{name}_{key}": value
        for name, vcenter in zip(("east", "west"), vcenters)
        for key, value in (
            ("hostname", vcenter.url),
            ("username", f"{name}@vsphere.local"),
            ("password", f"{name}-MARKER"),
        )
    }
    assert values.keys() == yaml.safe_load((EXAMPLES / "vault.example.yml").read_text()).keys()
    (tmp_path / "key").write_text("opens the vault")
    (tmp_path / "vault.yml").write_text(yaml.safe_dump(values))
    key = ("--vault-password-file", tmp_path / "key")
    run_in_image("ansible-vault", "encrypt", *key, "vault.yml", cwd=tmp_path, collections=COLLECTIONS)

    def run(*words, env=None):
        command = ("ansible-playbook", *words, "-e", f"@{tmp_path / 'vault.yml'}", *key, "-v")
        env = {"VMWARE_CA_PATH": vcenters[0].env["VMWARE_CA_PATH"], "HOME": str(tmp_path), **(env or {})}
        output = run_in_image(*command, cwd=EXAMPLES, collections=COLLECTIONS, env=env)
        assert "MARKER" not in output
        return " ".join(output.split())

    return run


def passed_through(vcenter, name):
    esx = vcenter.state.host(name)
    return [kind for kind in (L4, NIC) for device in esx.devices_of(kind) if device.passthrough_active]


def test_a_static_inventory_with_a_limit_and_tags_then_both_vcenters(vcenters, play):
    east, west = vcenters
    output = play("-i", "static", "prepare_hosts.yml", "--limit", EAST[1], "--tags", "hosts")
    assert (written_hosts(east), west.requests, "Show the GPU capacity" in output) == ([EAST[1]], [], False)

    east.clear_log()
    output = play("-i", "static", "prepare_hosts.yml")
    assert (written_hosts(east), east.reboots, west.reboots) == ([EAST[0]], {}, {WEST[0]: 1})
    assert [passed_through(east, name) for name in EAST] + [passed_through(west, WEST[0])] == [[NIC], [L4], [NIC]]
    assert "unlisted" in output


def test_two_dynamic_sources_with_their_logins_in_the_vault(vcenters, play, tmp_path):
    east, west = vcenters
    limit = f"esxi_9_0_0,vcenter_west_cluster_gpu_cluster,&gpu_mode_shared,!unlisted,!{EAST[0]}"
    play("-i", "dynamic", "prepare_hosts.yml", "--limit", limit, "--skip-tags", "report")
    assert (written_hosts(east), west.reboots) == ([EAST[1]], {WEST[0]: 1})
    assert [passed_through(east, EAST[1]), passed_through(west, WEST[0])] == [[NIC], [NIC]]
    (cached,) = (tmp_path / ".cache/gpu_hosts").iterdir()
    assert (WEST[0] in cached.read_text(), "MARKER" in cached.read_text()) == (True, False)


def test_three_ways_to_connect_from_a_listed_localhost(vcenters, play):
    with VCenter(fleet(host("third"))) as third:
        output = play("-i", "static", "connections.yml", env=third.env)
        assert (third.logins, vcenters[0].logins) == (1, 1)
    for answer in ("environment: third", f"variables: {', '.join(EAST)}, unlisted", f"module_defaults: {WEST[0]}"):
        assert f'"{answer}"' in output


def test_kubernetes_core_works_with_our_kubeconfig(supervisor_lab, peer_collections, run_in_image, tmp_path):
    workload = supervisor_lab.supervisor.create_cluster("ml", "training", {"system": ("best-effort-small", 1)})
    (tmp_path / "tmp").mkdir()
    run_in_image(
        *("ansible-playbook", "-i", "static", "kubernetes_core.yml"),
        cwd=EXAMPLES,
        collections=f"{COLLECTIONS}{os.pathsep}{peer_collections}",
        env={**supervisor_lab.vcenter.env, "TMPDIR": str(tmp_path / "tmp")},
    )
    assert workload.api.get("/api/v1/namespaces/experiments")
    assert list((tmp_path / "tmp").rglob("kubeconfig")) == []
