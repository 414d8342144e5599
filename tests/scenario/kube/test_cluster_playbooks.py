"""The role tkg_gpu_cluster on a Supervisor, through a real ansible-playbook."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.support.playbooks import changed_tasks, run_playbook

SYSTEM = {"name": "system", "vm_class": "best-effort-small", "replicas": 1}
GPU = {"name": "gpu", "vm_class": "l4-12c", "gpu": True, "replicas": 1}


def cluster(lab, *pools, **options):
    operator = {
        "mode": "vgpu",
        "chart_repository": lab.charts.url,
        "driver": {"repository": "registry.example.com/nvidia", "image": "vgpu-guest-driver", "version": "580.65.06"},
        "license_token": "LICENCE-MARKER-97",
    }
    return {
        "name": "training",
        "namespace": "ml",
        "version": "1.34",
        "storage_class": "vsan-r1",
        "control_plane": {"vm_class": "best-effort-small"},
        "node_pools": [SYSTEM, *pools],
        "timeout": 120,
        "operator": operator,
        **options,
    }


def play(lab, playbook, clusters, *flags, fails=False, **variables):
    """The output, on one line."""
    lab.supervisor.clear_logs()
    variables = {"gpuops_vsphere_cluster": "GPU Cluster", "tkg_gpu_cluster_clusters": clusters, **variables}
    done = subprocess.run(
        ["ansible-playbook", f"gpuops.vsphere.{playbook}", "-e", json.dumps(variables), *flags],
        env={**os.environ, **lab.env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
        timeout=600,
    )
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    assert lab.vcenter.open_sessions == 0
    return " ".join((done.stdout + done.stderr).split())


def exists(lab, name):
    return lab.supervisor.api.get(lab.supervisor.cluster_path("ml", name)) is not None


def test_create_scale_out_roll_and_delete(supervisor_lab):
    lab = supervisor_lab
    output = play(lab, "create_cluster", [cluster(lab, GPU)])
    assert re.search(r"wait for training \([0-2] of 3 nodes ready\)", output)
    assert "1 of 1 GPU node passed" in output

    full = {**GPU, "replicas": 4}
    output = play(lab, "create_cluster", [cluster(lab, full)])
    assert "4 of 4 GPU nodes passed" in output
    assert "Cluster ml/training runs v1.34.1+vmware.1 and is ready" in output

    relabelled = {**full, "labels": {"team": "ml"}}
    output = play(lab, "create_cluster", [cluster(lab, relabelled, allow_node_replacement=True)], fails=True)
    assert "1 more slot of vGPU nvidia_l4-12c, with 0 free" in output
    assert "max_surge: 0" in output
    assert lab.supervisor.writes == []
    rolling = cluster(lab, {**relabelled, "max_surge": 0}, allow_node_replacement=True)
    old_nodes = [node.name for node in lab.supervisor.workload("ml", "training").nodes.values() if node.gpu]
    output = play(lab, "create_cluster", [rolling])
    assert "4 of 4 GPU nodes passed" in output
    replaced = output.partition(f"{lab.supervisor.url}: cluster ml/training: replace the 4 nodes of pool gpu: ")[2]
    assert sorted(replaced.partition('"')[0].split(", ")) == sorted(old_nodes)
    nodes = lab.supervisor.workload("ml", "training").nodes.values()
    assert [node.labels["team"] for node in nodes if node.gpu] == ["ml"] * 4

    lab.supervisor.create_cluster("ml", "serving", pools={"system": ("best-effort-small", 1)})
    both = [cluster(lab, name="serving"), rolling]
    assert "Say which cluster to delete" in play(lab, "delete_cluster", both, fails=True)
    assert lab.supervisor.writes == []
    output = play(lab, "delete_cluster", both, tkg_gpu_cluster_confirm_delete="training")
    assert f"{lab.supervisor.url}: cluster ml/training: delete" in output
    assert (exists(lab, "training"), exists(lab, "serving")) == (False, True)


@pytest.mark.parametrize(
    ("pool", "options", "words"),
    [
        ({"vm_class": "best-effort-medium"}, {}, "VM class best-effort-medium has no NVIDIA GPU"),
        ({"gpu": False}, {}, "its nodes would run Photon"),
        ({}, {"version": "1.31"}, "no OSImage for Ubuntu, only for Photon"),
        ({"vm_class": "l4-whole", "replicas": 2}, {}, "2 more slots of DirectPath device 10de:27b8, with 1 free"),
    ],
    ids=["class without a GPU", "Photon pool", "Photon release", "no free device"],
)
def test_a_broken_link_is_named_before_any_write(supervisor_lab, pool, options, words):
    declared = [cluster(supervisor_lab, {**GPU, **pool}, **options)]
    # Without a vSphere cluster, the role has to find the namespace's own.
    assert words in play(supervisor_lab, "create_cluster", declared, fails=True, gpuops_vsphere_cluster=None)
    assert supervisor_lab.supervisor.writes == []


def test_the_keyword_check_mode_plans_a_cluster_without_waiting_for_it(supervisor_lab, tmp_path):
    role = {"role": "gpuops.vsphere.tkg_gpu_cluster", "check_mode": True}
    shutil.copy(supervisor_lab.supervisor.ca_path, tmp_path / "ca.pem")
    closed = {"proxy": {"https": "http://me:MARKER@proxy.invalid:3128"}, "trusted_cas": ["./ca.pem"]}
    variables = {"tkg_gpu_cluster_clusters": [cluster(supervisor_lab, operator=None, **closed)]}
    plays = [{"hosts": "localhost", "gather_facts": False, "roles": [role]}]
    output = run_playbook(plays, tmp_path, supervisor_lab.env, "-vvv", "--diff", variables=variables)
    assert ("trust the CA ca-" in output, "@proxy.invalid" in output, "MARKER" in output) == (True, True, False)
    assert (changed_tasks(output), supervisor_lab.supervisor.writes) == (1, [])
    assert re.search(r"Plan the control plane((?!TASK \[).)* changed: \[", output)


def test_slots_that_suffice_for_each_cluster_but_not_for_both(make_lab, ready_fleet):
    """On vSphere 8, where the figures are estimated."""
    lab = make_lab(fleet=ready_fleet, vsphere="8.0.3")
    both = [cluster(lab, {**GPU, "replicas": 3}, name=name, operator=None) for name in ("training", "serving")]
    output = play(lab, "create_cluster", both, fails=True)
    assert "free for cluster serving. The nodes need 6 more slots of vGPU nvidia_l4-12c, with 4 free" in output
    assert lab.supervisor.writes == []

    too_big = cluster(lab, {**GPU, "replicas": 5}, operator=None, timeout=20)
    output = play(lab, "create_cluster", [too_big], fails=True, tkg_gpu_cluster_check_slots="warn")
    assert "Too few GPU slots are free" in output
    assert "Gave up after 20 s of waiting for cluster ml/training to be ready. Last seen" in output
    assert re.search(r"It has \d of 7 nodes ready\. Run again to continue waiting", output)
    assert eventually(lambda: len(lab.supervisor.workload("ml", "training").nodes) == 6)
