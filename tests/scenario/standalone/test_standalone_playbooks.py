"""Standalone clusters through the real playbooks, with no vCenter anywhere."""

from __future__ import annotations

import json
import os
import stat
import subprocess

import pytest

from ansible_collections.gpuops.vsphere.tests.support.standalone import AWS, CLUSTERS, SECRET, with_workers


@pytest.fixture
def scratch(tmp_path):
    folder = tmp_path / "scratch"
    folder.mkdir()
    return folder


@pytest.fixture
def play(tmp_path, scratch, chart_repository):
    def run(playbook, cluster, *flags, status=0):
        operator = {"mode": "passthrough", "chart_repository": chart_repository.url, **cluster.get("operator", {})}
        site = tmp_path / "site.yml"
        site.write_text(json.dumps({"tkg_gpu_cluster_clusters": [{**cluster, "operator": operator}]}))
        done = subprocess.run(
            ["ansible-playbook", playbook, "-e", f"@{site}", "--diff", "-vvv", *flags],
            env={**os.environ, "TMPDIR": str(scratch), "ANSIBLE_LOCAL_TEMP": str(scratch)},
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
            timeout=900,
        )
        output = done.stdout + done.stderr
        assert done.returncode == status, output[-6000:]
        assert "MARKER" not in output
        assert "client-key-data" not in output
        assert [path for path in scratch.rglob("*") if path.is_file()] == []
        return output

    return run


@pytest.mark.parametrize(("platform", "gpus"), [("aws", 1), ("azure", 2), ("vsphere", 2)])
def test_converge_rerun_scale_out_and_delete(make_tanzu, play, home, platform, gpus):
    tanzu, cluster = make_tanzu(platform), CLUSTERS[platform]
    tanzu.secret = SECRET
    assert "1 of 1 GPU node passed" in play("gpuops.vsphere.site", cluster)
    (workload,) = tanzu.workloads.values()

    assert "changed=0" in play("gpuops.vsphere.site", cluster)
    assert [command.verb for command in tanzu.writes] == ["create"]

    workload.kube.log.clear()
    output = play("gpuops.vsphere.site", with_workers(cluster, replicas=2))
    assert "2 of 2 GPU nodes passed" in output
    assert f'"expected_gpus": {2 * gpus}' in output
    probes = [write for write in workload.kube.log.writes if write.method == "POST" and write.path.endswith("/pods")]
    assert sorted(probe.body["spec"]["nodeName"] for probe in probes) == ["gpu-md-0-1", "gpu-md-0-2"]

    named = {**cluster, "management_cluster": tanzu.name}
    play("gpuops.vsphere.delete_cluster", named, "-e", "tkg_gpu_cluster_confirm_delete=gpu")
    assert tanzu.workloads == {}
    assert not {".kube", ".config"} & {path.name for path in home.iterdir()}


def test_check_mode_and_the_preflight_write_nothing(aws, play, tmp_path):
    dest = tmp_path / "gpu.kubeconfig"
    cluster = {**AWS, "kubeconfig_dest": "./gpu.kubeconfig"}
    summary = play("gpuops.vsphere.site", cluster, "--check").rpartition("TASK [Summary]")[2]
    assert all(words in summary for words in ("create on aws", f"admin kubeconfig to {dest}", "gpu-operator"))
    assert "99.9.9" in play("gpuops.vsphere.site", {**cluster, "operator": {"chart_version": "v99.9.9"}}, status=2)
    assert (aws.writes, dest.exists()) == ([], False)

    play("gpuops.vsphere.create_cluster", cluster)
    assert stat.S_IMODE(dest.stat().st_mode) == 0o600
    kube = aws.workloads["default", "gpu"].kube
    aws.clear_log()
    kube.log.clear()
    assert "1 change would be made" in play("gpuops.vsphere.site", with_workers(cluster, replicas=2), "--check")
    assert (aws.writes, kube.log.writes) == ([], [])


def test_the_role_removes_its_kubeconfig_when_validation_fails(aws, play, tmp_path, scratch, shared_plain_cluster):
    seen = []

    def break_the_gpu():
        shared_plain_cluster.faults.vectoradd_fails = {"gpu-md-0-1"}
        seen.extend(stat.S_IMODE(path.stat().st_mode) for path in scratch.glob("*/*.kubeconfig"))

    aws.on_created = lambda workload: workload.kube.before_request("POST", "/pods$", break_the_gpu)
    look = {
        "ansible.builtin.find": {"paths": str(scratch), "patterns": "*.kubeconfig", "recurse": True},
        "register": "left",
    }
    report = {"ansible.builtin.fail": {"msg": "{{ left.matched }} left after: {{ ansible_failed_result.msg }}"}}
    task = {
        "block": [{"ansible.builtin.include_role": {"name": "gpuops.vsphere.tkg_gpu_cluster"}}],
        "rescue": [look, report],
    }
    playbook = tmp_path / "play.yml"
    playbook.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
    verdict = play(playbook, AWS, status=2).rpartition('"msg": "')[2]
    assert (verdict.startswith("0 left after"), "gpu-md-0-1" in verdict, seen) == (True, True, [0o600])
