"""A snapshot's workload clusters run on the copy, with the node VMs that the estate had."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.estate.document import read_snapshot
from ansible_collections.gpuops.vsphere.tests.lab.estate.simulation import Simulation
from ansible_collections.gpuops.vsphere.tests.lab.estate.workloads import generation_of
from ansible_collections.gpuops.vsphere.tests.lab.kube.programs import missing_programs
from ansible_collections.gpuops.vsphere.tests.support.playbooks import run_playbook
from ansible_collections.gpuops.vsphere.tests.support.snapshots import VERSION_1, write_snapshot

pytestmark = pytest.mark.skipif(bool(missing_programs()), reason="Kubernetes' programs are not on PATH")


def test_a_copied_cluster_keeps_its_nodes_and_takes_a_chart_that_no_server_has(tmp_path):
    snapshot = read_snapshot(VERSION_1)
    (cluster,) = snapshot["workload_clusters"]
    cluster["version"] = "v1.34.9+vmware.7-vkr.1"
    assert cluster["version"] in [release.version for release in generation_of(snapshot).releases]
    login = {"namespace": "ml", "workload_cluster": "training"}
    operator = {
        "chart_repository": "https://charts.invalid/nvidia",
        "chart_version": "v25.10.1",
        "mode": "vgpu",
        "driver": {"repository": "registry.invalid/nvidia", "image": "guest", "version": "580.65.06"},
        "license_token": "a-licence-token",
    }
    tasks = [
        {"gpuops.vsphere.gpu_operator": {"supervisor": login, **operator}},
        {"gpuops.vsphere.supervisor_kubeconfig": {**login, "dest": "training.kubeconfig"}},
    ]
    (tmp_path / "training.kubeconfig").write_text("")

    with Simulation(snapshot) as simulation:
        connection = simulation.lab.vcenter.connection
        again = read_snapshot(write_snapshot(connection, tmp_path / "again.json"))
        anonymous = write_snapshot(connection, tmp_path / "anonymous.json", anonymize=True).read_text()
        run_playbook([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}], tmp_path, simulation.env)
        assert "127.0.0.1" in (tmp_path / "training.kubeconfig").read_text()
        summary = " ".join(simulation.summary().split())
        assert simulation.lab.supervisor.errors == []

    for part in ("workload_clusters", "namespaces", "vms", "hosts"):
        assert again[part] == snapshot[part]
    assert [
        word for word in ("training", '"ml"', "research", "scratch", "192.168", "vsan-r1") if word in anonymous
    ] == []
    assert "VMs created" not in summary and "the chart gpu-operator-v25.10.1" in summary
    assert (tmp_path / "training.kubeconfig").read_text() == ""
    assert [path.name for path in tmp_path.glob("training.*")] == ["training.kubeconfig"]
