"""`make simulate`, `make lab SNAPSHOT=` and the comparison of `make probe`, with real processes."""

from __future__ import annotations

import json
import socket
import sys

import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.lab.estate.document import read_snapshot
from ansible_collections.gpuops.vsphere.tests.lab.estate.simulation import Simulation
from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.playbooks import playbook_environment, run_to_end
from ansible_collections.gpuops.vsphere.tests.support.snapshots import VERSION_1, write_snapshot
from ansible_collections.gpuops.vsphere.tools import __main__ as tools
from ansible_collections.gpuops.vsphere.tools import probe
from ansible_collections.gpuops.vsphere.tools.checkout import PACKAGE, ToolError

OLD, NEW = "570.133.10-1OEM.800.1.0.20613240", "580.65.05-1OEM.800.1.0.20613240"
CLIENT = """
import socket, ssl, subprocess, sys, urllib.request

def status(url, **proxies):
    trust = urllib.request.HTTPSHandler(context=ssl.create_default_context())
    try:
        return urllib.request.build_opener(trust, urllib.request.ProxyHandler(proxies)).open(url).status
    except OSError as error:
        return getattr(error, "code", "failed")

listener, versions = sys.argv[1], "sdk/vimServiceVersions.xml"
print(status(f"https://vcenter.invalid/{versions}"), status(f"https://127.0.0.1:{listener}/{versions}"))
print(status(f"https://behind.invalid/{versions}", https=f"127.0.0.1:{listener}"))
print(status("https://chat.invalid/hook"), status("http://plain.invalid/"))
print(socket.socket(type=socket.SOCK_DGRAM).connect_ex(("127.0.0.1", int(listener))) != 0)
for command in sys.argv[2:]:
    print(subprocess.run(command.split(), stderr=subprocess.DEVNULL).returncode)
"""


@pytest.fixture
def listener():
    """Its port stands for a tunnel to a real vCenter. Nothing may connect to it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield str(server.getsockname()[1])
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_driver_upgrade_runs_on_the_copy_whatever_vcenter_is_named(tmp_path, listener):
    hosts = [
        lab_host("esx01", vms=[{"name": "{{ 7 * 7 }} 研究", "vgpus": ["nvidia_l4-12c"]}], driver=OLD),
        lab_host("esx02", driver=OLD),
    ]
    cluster = {"image": True, "drs_options": {"PassthroughDrsAutomation": 1}}
    with VCenter(lab_fleet(*hosts, cluster=cluster, settings={"vgpu.hotmigrate.enabled": True}), "8.0.3") as real:
        write_snapshot(real.connection, tmp_path / "snapshot.json")
    site = {
        "gpuops_vcenter_hostname": "vcenter.invalid",
        "gpuops_vcenter_password": "{{ vault_vcenter_password }}",
        "gpuops_vcenter_ca_path": "absent.pem",
        "gpuops_vsphere_cluster": "GPU",
        "wanted": NEW,
        "esxi_gpu_allow_reboot": True,
        "esxi_gpu_driver": {
            "depots": ["https://depot.invalid/nvidia.zip?token=s3cret"],
            "components": {"NVD-AIE-800": "{{ wanted }}", "nvd-gpu-mgmt-daemon": "580.65.05-0.0.0000"},
        },
    }
    own = {"gpuops.vsphere.gpu_info": {"hostname": "other.invalid", "username": "me", "password": "my own password"}}
    (tmp_path / "site.yml").write_text(yaml.safe_dump(site))
    (tmp_path / "own.yml").write_text(yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": [own]}]))
    command = [sys.executable, "-m", f"{PACKAGE}.tests.lab", "simulate", "--snapshot", "snapshot.json", "--"]
    command += ["gpuops.vsphere.prepare_hosts", "own.yml", "-e", "@site.yml"]

    done = run_to_end(command, playbook_environment({"VMWARE_HOST": "127.0.0.1", "VMWARE_PORT": listener}), tmp_path)

    assert done.returncode == 0, done.stdout[-6000:]
    summary = " ".join(done.stdout.partition("What happened in the simulation")[2].split())
    assert "Hosts rebooted: 2 (esx01, esx02) VMs moved: 1 ({{ 7 * 7 }} 研究" in summary
    assert "VMs stopped: 0 Host driver from 570.133.10 to 580.65.05: 2 (esx01, esx02)" in summary
    assert "GPU nvidia_l4-12c 1 / 3 1 / 3" in summary
    assert f"the vCenter other.invalid NVD-AIE-800 {NEW} in https://depot.invalid/nvidia.zip " in summary
    assert "What the simulation cannot know" in summary and "s3cret" not in summary


def test_without_a_network_of_its_own_python_and_helm_still_reach_only_the_lab(listener):
    with Simulation(read_snapshot(VERSION_1), kubernetes=False) as simulation:
        client, env = [sys.executable, "-c", CLIENT, listener], playbook_environment(simulation.env)
        programs = ["ssh appliance.invalid", f"helm list --kube-apiserver https://127.0.0.1:{listener}"]
        during, summary = run_to_end([*client, *programs], env).stdout, " ".join(simulation.summary().split())
    afterwards = run_to_end(client, env).stdout

    assert during.split() == ["200", "200", "200", "403", "403", "True", "1", "1"]
    assert "the vCenter 127.0.0.1 the vCenter behind.invalid the vCenter vcenter.invalid" in summary
    assert "Blocked connections and programs chat.invalid plain.invalid the program helm the program ssh" in summary
    assert afterwards.split() == [*["failed"] * 5, "True"]


@pytest.mark.parametrize("target", ["simulate", "lab"])
def test_a_bad_snapshot_is_refused_before_the_set_up(tmp_path, monkeypatch, target):
    (tmp_path / "newer.json").write_text(json.dumps({"format": "gpuops.vsphere.snapshot", "version": 2}))
    monkeypatch.setattr(tools, "_set_up", lambda *arguments, **options: pytest.fail("The set-up began"))
    monkeypatch.setenv("GPUOPS_CALLED_IN", str(tmp_path))
    monkeypatch.setenv("SNAPSHOT", "newer.json")
    with pytest.raises(ToolError, match=r"^The snapshot .*newer\.json has format version 2"):
        tools.main(target, "gpuops.vsphere.site")


def test_the_probe_lists_where_a_vcenter_differs_from_its_copy(tmp_path):
    hosts = [lab_host("acme-1", "nvidia_l4-12c"), lab_host("acme-2", in_maintenance=True)]
    with VCenter(lab_fleet(*hosts, profiles=["nvidia_l4-12c"])) as real:
        real.switches.capacity_counts_unavailable_hosts = True
        reader = real.add_user("reader@vsphere.local")
        command = [sys.executable, "-m", f"{PACKAGE}.tests.lab.estate.probe", "differences.md"]
        done = run_to_end(command, playbook_environment({**real.env, "VMWARE_USER": reader["username"]}), tmp_path)
        assert (done.returncode, real.writes) == (0, []), done.stdout[-6000:]

    text = (tmp_path / "differences.md").read_text()
    assert "| dpp_capacity.capacity.max |  | nvidia_l4-12c | 4 | 2 | 1 |" in text
    assert "gpu_info" not in text and "acme" not in text
    assert [path.name for path in tmp_path.iterdir()] == ["differences.md"]


@pytest.mark.parametrize(
    ("args", "ran"),
    [((), ["targets", "compare"]), (("-v", "readonly_hosts"), ["targets"]), (("differences",), ["compare"])],
)
def test_the_probe_compares_unless_only_targets_are_named(monkeypatch, args, ran):
    calls = []
    for name in probe.REQUIRED:
        monkeypatch.setenv(name, "vcenter.invalid")
    monkeypatch.setattr(probe, "_run_targets", lambda *arguments: calls.append("targets") or 2)
    monkeypatch.setattr(probe, "_compare", lambda *arguments: calls.append("compare") or 0)
    assert (probe.probe(args), calls) == (2 * ("targets" in ran), ran)
