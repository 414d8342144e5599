"""The runbook that goes from unconfigured hosts to a validated cluster."""

from __future__ import annotations

import stat

import yaml

from ansible_collections.gpuops.vsphere.tests.support.playbooks import changed_tasks, lasting_writes
from ansible_collections.gpuops.vsphere.tests.support.runbooks import RUNBOOKS, Reader

DRIVER = "595.58.02-1OEM.800.1.0.20613240"
HOSTS = [f"esx0{number}.example.com" for number in (1, 2, 3, 4)]


def test_the_page_as_typed(make_lab, tmp_path):
    lab = make_lab()
    vcenter, state = lab.vcenter, lab.vcenter.state
    reader = Reader(RUNBOOKS / "build-a-cluster.md", tmp_path, lab.env)

    printed = reader.follow(until="4. Build the cluster")
    assert (vcenter.writes, lab.supervisor.writes) == ([], [])
    assert {path.name for path in tmp_path.iterdir()} == {"site.yml", "vault.yml", "plan.md"}
    plan = (tmp_path / "plan.md").read_text()
    assert [host for host in HOSTS if host not in plan] == []

    printed += reader.follow(until="5. Verify")
    assert (vcenter.reboots, vcenter.peak_hosts_out("GPU Cluster")) == (dict.fromkeys(HOSTS, 1), 1)
    assert {(host.driver, host.in_maintenance) for host in map(state.host, HOSTS)} == {(DRIVER, False)}
    assert [event for event in vcenter.events if event.kind == "vm_stopped"] == []
    assert "vdi01.example.com" not in {request.target for request in vcenter.writes}
    assert sum(vm.running and vm.vgpus == ["nvidia_l4-12c"] for vm in state.vms) == 2
    assert stat.S_IMODE((tmp_path / "training.kubeconfig").stat().st_mode) == 0o600
    vault = yaml.safe_load((tmp_path / "vault.yml").read_text())
    for secret in (vault["vault_license_token"], vault["vault_registry_password"], lab.env["VMWARE_PASSWORD"]):
        assert secret not in printed + plan

    vcenter.clear_log()
    lab.supervisor.clear_logs()
    assert (changed_tasks(reader.follow()), lasting_writes(lab), vcenter.open_sessions) == (0, [], 0)
