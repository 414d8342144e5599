"""The inventory plugin gpu_hosts, through ansible-inventory and ansible-playbook."""

from __future__ import annotations

import json
import re
import shutil
import subprocess

import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support import relays
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, fleet, host, hosts, written_hosts
from ansible_collections.gpuops.vsphere.tests.support.playbooks import playbook_environment, run_playbook

TEMPLATE = "{{ 6 * 7 }}"
EVERY_HOST = [{"hosts": "all"}]


def source(folder, name="vcenter", **options):
    path = folder / f"{name}.gpu_hosts.yml"
    path.write_text(yaml.safe_dump({"plugin": "gpuops.vsphere.gpu_hosts", **options}))
    return path


def list_inventory(path, env):
    """The groups' hosts, the hosts' variables and the warnings."""
    done = subprocess.run(
        ["ansible-inventory", "--list", "-i", path],
        env=playbook_environment(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=True,
    )
    listed = json.loads(done.stdout, object_hook=lambda item: item.get("__ansible_unsafe", item))
    groups = {name: group["hosts"] for name, group in listed.items() if "hosts" in group}
    return groups, listed["_meta"]["hostvars"], " ".join(done.stderr.split())


def test_the_groups_and_facts_in_few_requests(tmp_path):
    clusters = [
        {
            "name": CLUSTER,
            "hosts": [hosts(60), host("plain", devices=[]), host("away", connection_state="notResponding")],
        },
        {"name": "50% R&D/Zürich", "hosts": [host("mixed", devices=["T4", {"model": "H100", "passthrough": True}])]},
    ]
    alone = host("alone", devices=[{"model": "L4", "passthrough": "pending"}], live=False)
    with VCenter({"clusters": clusters, "hosts": [alone]}) as vcenter:
        groups, variables, warnings = list_inventory(source(tmp_path, vcenter_name="East"), vcenter.env)
        assert (len(vcenter.requests) <= 12, vcenter.writes, vcenter.logins, vcenter.open_sessions) == (True, [], 1, 0)
    many = [f"esx{number:02}" for number in range(1, 61)]
    assert groups == {
        "gpu_hosts": ["alone", *many, "mixed"],
        "vcenter_east": ["alone", "away", *many, "mixed"],
        "cluster_gpu_cluster": ["away", *many],
        "vcenter_east_cluster_gpu_cluster": ["away", *many],
        "cluster_50_r_d_zürich": ["mixed"],
        "vcenter_east_cluster_50_r_d_zürich": ["mixed"],
        "gpu_model_l4": ["alone", *many],
        "gpu_model_t4": ["mixed"],
        "gpu_model_h100_80gb_pcie": ["mixed"],
        "gpu_mode_shared_direct": ["alone", *many, "mixed"],
        "gpu_mode_passthrough": ["mixed"],
        "gpu_reboot_required": ["alone"],
        "gpu_unreachable": ["away"],
    }
    facts = variables["mixed"]["gpu_host"]
    assert (facts["datacenter"], facts["cluster"], facts["gpu_count"]) == ("Lab", "50% R&D/Zürich", 2)
    assert [device["active_mode"] for device in facts["devices"]] == ["host", "shared_direct", "passthrough"]
    assert variables["away"]["gpu_host"]["gpu_count"] is None
    assert (
        warnings
        == "[WARNING]: vCenter cannot reach away. Such hosts are in the group gpu_unreachable, and not in gpu_hosts."
    )


def test_the_cache_spares_vcenter_and_never_answers_for_another(tmp_path):
    cache = {"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(tmp_path / "cache")}
    path = source(tmp_path, hosts_without_gpus=True, hostnames=["nothing", "gpu_host.name | upper"], **cache)
    with VCenter(fleet(host("esx01"), host("plain", devices=[]))) as one, VCenter(fleet(host("other"))) as other:
        first = list_inventory(path, one.env)
        assert (first[0]["gpu_hosts"], first[0]["cluster_gpu_cluster"]) == (["ESX01"], ["ESX01", "PLAIN"])
        one.clear_log()
        assert (list_inventory(path, one.env), one.requests) == (first, [])
        assert list_inventory(path, other.env)[0]["gpu_hosts"] == ["OTHER"]
        stored = "".join(file.read_text() for file in (tmp_path / "cache").iterdir())
        assert ("esx01" in stored, one.env["VMWARE_PASSWORD"] in stored + str(first)) == (True, False)
        one.state.host("esx01").name = "renamed"
        assert "RENAMED" in run_playbook(EVERY_HOST, tmp_path, one.env, "-i", path, "--flush-cache", "--list-hosts")
        assert list_inventory(path, one.env)[0]["gpu_hosts"] == ["RENAMED"]


def test_each_bad_source_says_why_and_lists_nothing(tmp_path):
    bad = {
        "misspelt": ({"clustre": CLUSTER}, "Did you mean 'cluster'"),
        "null": ({"cluster": None}, "cluster is empty"),
        "unset": ({"hostname": "{{ lookup('env', 'GPUOPS_UNSET') }}"}, "hostname is empty"),
        "undefined": ({"username": "{{ vault_user }}"}, "'vault_user' is undefined"),
        "number": ({"password": 1234567}, "password must be text"),
        "braces": ({"password": "{{ MARKER"}, "password cannot be evaluated"),
        "wrong": ({"password": "wrong-MARKER"}, "(error_code: authentication)"),
        "missing": ({"cluster": "GPU Clutser"}, "Did you mean 'GPU Cluster'"),
        "nobody": ({"esxi_hostname": []}, "selects nothing"),
    }
    for name, (options, _words) in bad.items():
        source(tmp_path, name, **options)
    with VCenter(fleet(hosts(1))) as vcenter:
        groups, _variables, warnings = list_inventory(tmp_path, {**vcenter.env, "ANSIBLE_INVENTORY_ENABLED": "auto"})
        assert (groups, vcenter.failed_logins, vcenter.open_sessions) == ({}, 1, 0)
    assert [words for _options, words in bad.values() if words not in warnings] == []
    assert not re.search("MARKER|1234567", warnings)


@pytest.fixture
def vaulted(tmp_path):
    (tmp_path / "key").write_text("opens the vault")

    def encrypt(name, text):
        command = ["ansible-vault", "encrypt_string", "--vault-password-file", tmp_path / "key", "--stdin-name", name]
        return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout

    return encrypt


def test_namesakes_go_to_their_own_vcenters_and_text_stays_text(tmp_path, vaulted):
    """The environment points at east. West is behind a proxy, and its vaulted password looks like a template."""
    password = f'"{TEMPLATE} MARKER"'
    odd = [host(name, graphics="shared") for name in ("esx01", "localhost", TEMPLATE)]
    sources = tmp_path / "sources"
    sources.mkdir()
    with (
        VCenter(fleet(host("esx01", graphics="shared"))) as east,
        VCenter(
            fleet(*odd, cluster={"name": TEMPLATE}, users=[{"name": "w", "password": password, "privileges": None}])
        ) as west,
        relays.proxy() as proxy,
    ):
        source(sources, "east")
        shutil.copy(west.connection["ca_path"], tmp_path / "ca.pem")
        path = source(
            sources,
            "west",
            vcenter_name="west",
            hostname="{{ west_address }}",
            username="w",
            ca_path="../ca.pem",
            proxy_host=f"127.0.0.1:{proxy.port}",
            compose={"where": "gpu_host.cluster ~ '!'"},
            keyed_groups=[{"key": "gpu_host.cluster", "prefix": "keyed"}],
            strict=True,
        )
        path.write_text(path.read_text() + vaulted("password", password))
        shown = "{{ inventory_hostname }}={{ gpu_host.name }}/{{ gpu_host.cluster }}/{{ where | default('') }};"
        plays = [
            {
                "hosts": "gpu_hosts:!localhost_west",
                "gather_facts": False,
                "roles": [{"role": "gpuops.vsphere.esxi_gpu", "esxi_gpu_graphics": {"graphics_type": "shared_direct"}}],
                "tasks": [{"debug": {"msg": shown}}, {"debug": {"var": "hostvars[inventory_hostname]"}}],
            }
        ]
        flags = ("-i", "sources", "--vault-password-file", "key", "-vvv")
        output = run_playbook(plays, tmp_path, east.env, *flags, variables={"west_address": west.url})
        assert (written_hosts(east), written_hosts(west)) == (["esx01"], ["esx01", TEMPLATE])
        assert len(proxy.targets) >= west.logins > 1
        assert (east.failed_logins, west.failed_logins, east.open_sessions, west.open_sessions) == (0, 0, 0, 0)
    assert f"esx01_west=esx01/{TEMPLATE}/{TEMPLATE}!;" in output
    assert f"___6___7___={TEMPLATE}/{TEMPLATE}/{TEMPLATE}!;" in output
    assert "is listed as localhost_west" in output
    assert not re.search("MARKER|keyed_42", output)
