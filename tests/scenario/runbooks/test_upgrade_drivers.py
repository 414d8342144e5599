"""The runbook that takes the demo's hosts and its VKS cluster from the drivers of branch 580 to those of 595."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.support.draining import marked
from ansible_collections.gpuops.vsphere.tests.support.gpu_stack import cordoned, driver_images, offered
from ansible_collections.gpuops.vsphere.tests.support.manual import ROOT
from ansible_collections.gpuops.vsphere.tests.support.plan_file import read_plan
from ansible_collections.gpuops.vsphere.tests.support.playbooks import lasting_writes
from ansible_collections.gpuops.vsphere.tests.support.runbooks import RUNBOOKS, Reader

HOSTS = [f"esx0{number}.example.com" for number in (1, 2, 3, 4)]


def operator_secrets(cluster):
    items = cluster.api.items("/api/v1/namespaces/gpu-operator/secrets", "owner!=helm")
    return {item["metadata"]["name"]: item["data"] for item in items}


def test_the_page_as_typed(make_lab, tmp_path):
    lab = make_lab()
    vcenter, state = lab.vcenter, lab.vcenter.state
    reader = Reader(RUNBOOKS / "upgrade-drivers.md", tmp_path, {**lab.env, "CHECKOUT": str(ROOT)})

    def happened(kind):
        return [event.name for event in vcenter.events if event.kind == kind]

    def host_drivers():
        return [state.host(name).driver.partition("-")[0] for name in (*HOSTS, "vdi01.example.com")]

    def guests_run(version):
        return [version in image for image in driver_images(cluster, "nvidia-driver-daemonset")] == [True, True]

    reader.follow(until="1. Start from the site file")
    cluster = lab.supervisor.workload("ml", "training")
    gpus, running = offered(cluster), {vm.name for vm in state.vms if vm.running}
    secrets = operator_secrets(cluster)
    assert (host_drivers(), guests_run("580.65.06")) == (["580.65.05"] * 5, True)

    vcenter.clear_log()
    lab.supervisor.clear_logs()
    reader.follow(until="5. Upgrade")
    assert (lasting_writes(lab), cluster.log.writes) == ([], [])

    reader.follow(until="6. Verify")
    assert (host_drivers(), guests_run("595.58.03")) == (["595.58.02"] * 4 + ["580.65.05"], True)
    assert (happened("went_down"), vcenter.peak_hosts_out("GPU Cluster")) == (HOSTS, 1)
    for record in (read_plan(tmp_path / "plan.md"), read_plan(tmp_path / "done.md")):
        assert sorted(record.stopped) == sorted(happened("vm_stopped")) == sorted(gpus)
    assert {vm.name for vm in state.vms if vm.running} == running
    assert [host.name for host in state.hosts if not host.available] == []
    assert (cordoned(cluster), marked(cluster.api), offered(cluster)) == ([], [], gpus)
    # The exported file has neither the licence token nor the registry's login.
    assert operator_secrets(cluster) == secrets
    assert len(secrets) == 2

    vcenter.clear_log()
    reader.follow()
    assert vcenter.writes == []
    assert "allow_" not in (tmp_path / "site.yml").read_text()
