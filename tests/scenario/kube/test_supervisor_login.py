from __future__ import annotations

import json
import subprocess

import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

IN_TRAINING = {"cluster": "GPU Cluster", "namespace": "ml", "workload_cluster": "training"}


def kinds(result):
    return [item["kind"] for item in result["unmet"]]


def token_in(path):
    return yaml.safe_load(path.read_text())["users"][0]["user"]["token"]


def kubectl(kubeconfig, *arguments):
    command = ["kubectl", "--kubeconfig", kubeconfig, "--cache-dir", kubeconfig.parent / "cache", *arguments]
    return subprocess.check_output([*command, "-o", "name"], text=True).split()


@pytest.fixture
def operator(chart_repository):
    return {
        "chart_repository": chart_repository.url,
        "mode": "vgpu",
        "driver": {"repository": "nvcr.io/nvidia/vgpu", "image": "vgpu-guest-driver-5", "version": "580.65.06"},
        "license_token": "LICENCE-MARKER-97",
        "registry_username": "$oauthtoken",
        "registry_password": "NGC-MARKER-12",
        "timeout": 90,
    }


def test_check_mode_runs_to_the_end_before_anything_exists(supervisor, training, operator, tmp_path):
    inside = {**IN_TRAINING, "namespace": "new"}
    cluster = succeeds("tkg_cluster", check=True, **{**training, "namespace": "new"})
    assert kinds(cluster) == ["namespace", "vm_class", "vm_class", "vm_class", "storage_class"]
    assert cluster["diff"]["after"]["node_pools"]["gpu"]["replicas"] == 2
    assert cluster["cluster"]["node_pools"][0] == {
        "name": "gpu",
        "vm_class": "l4-12c",
        "replicas": 2,
        "ready_replicas": None,
        "gpu": True,
        "gpus_per_node": None,
    }
    installed = succeeds("gpu_operator", check=True, supervisor=inside, **operator)
    assert (kinds(installed), len(installed["changes"])) == (["namespace", "cluster"], 4)
    assert kinds(succeeds("gpu_validate", check=True, supervisor=inside)) == ["namespace", "cluster", "operator"]
    assert kinds(succeeds("gpu_node_info", check=True, supervisor=IN_TRAINING)) == ["cluster"]
    assert kinds(succeeds("tkg_cluster_info", check=True, supervisor=inside)) == ["namespace"]
    file = succeeds("supervisor_kubeconfig", check=True, **inside, dest=tmp_path / "config")
    assert (file["changed"], file["expires"], kinds(file)) == (True, None, ["namespace", "cluster"])

    fails("tkg_cluster_info", "not_found", supervisor=inside)
    fails("gpu_operator", "not_found", supervisor=IN_TRAINING, **operator)
    fails("supervisor_kubeconfig", "not_found", **IN_TRAINING, dest=tmp_path / "config")
    assert not succeeds("gpu_operator", supervisor=inside, state="absent")["changed"]
    assert not succeeds("tkg_cluster", supervisor=inside, name="training", state="absent")["changed"]
    assert (supervisor.writes, list(tmp_path.iterdir())) == ([], [])


def test_helm_and_the_probes_outlive_their_tokens(supervisor, training, operator):
    succeeds("tkg_cluster", **training)
    workload = supervisor.workload("ml", "training")
    supervisor.logins.clear()
    workload.before_request("GET", "^/version", supervisor.expire_tokens)
    assert succeeds("gpu_operator", supervisor=IN_TRAINING, **operator)["operator"]["ready"]
    assert len(supervisor.logins) == 2

    workload.before_request("GET", "/log$", supervisor.expire_tokens)
    result = succeeds("gpu_validate", supervisor=IN_TRAINING, expected_nodes=2)
    assert [node["status"] for node in result["nodes"]] == ["passed", "passed"]
    assert len(supervisor.logins) == 4


def test_a_kubeconfig_is_private_works_and_is_kept_while_it_does(supervisor, tmp_path):
    supervisor.create_cluster("ml", "training")
    dest = tmp_path / "training.kubeconfig"
    assert succeeds("supervisor_kubeconfig", check=True, **IN_TRAINING, dest=dest)["changed"]
    assert not dest.exists()

    written = succeeds("supervisor_kubeconfig", **IN_TRAINING, dest=dest)
    token = token_in(dest)
    assert (dest.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (0o600, [dest])
    assert token not in json.dumps(written)
    assert len(kubectl(dest, "get", "nodes")) == 3

    again = succeeds("supervisor_kubeconfig", **IN_TRAINING, dest=dest)
    assert (again["changed"], again["expires"], token_in(dest)) == (False, written["expires"], token)

    dest.chmod(0o644)
    assert succeeds("supervisor_kubeconfig", **IN_TRAINING, dest=dest)["changes"] == [f"{dest}: set the mode to 0600"]
    assert (dest.stat().st_mode & 0o777, token_in(dest)) == (0o600, token)

    supervisor.expire_tokens()
    assert succeeds("supervisor_kubeconfig", **IN_TRAINING, dest=dest)["changed"]
    assert len(kubectl(dest, "get", "nodes")) == 3

    assert succeeds("supervisor_kubeconfig", namespace="ml", dest=dest)["changed"]
    assert kubectl(dest, "get", "clusters") == ["cluster.cluster.x-k8s.io/training"]
    assert succeeds("tkg_cluster_info", kubeconfig=dest, namespace="ml", query="[].name")["query_result"] == [
        "training"
    ]


def test_an_address_needs_no_vcenter_and_a_wrong_password_is_tried_once(supervisor, monkeypatch):
    monkeypatch.delenv("VMWARE_HOST")
    direct = {"address": f"https://{supervisor.address}/", "namespace": "ml"}
    assert succeeds("tkg_cluster_info", supervisor=direct)["clusters"] == []
    for module in ("tkg_cluster_info", "gpu_node_info"):
        supervisor.logins.clear()
        fails(module, "authentication", supervisor={**direct, "workload_cluster": "a", "password": "mistyped"})
        assert len(supervisor.logins) == 1


def test_a_namespace_that_the_user_may_not_read(supervisor):
    supervisor.fail_requests("GET", "/namespaces/ml", status=403, times=None, message="forbidden")
    assert (
        "supervisor_namespace"
        in fails("tkg_cluster_info", "permission", check=True, supervisor={"namespace": "ml"})["msg"]
    )


def test_an_account_that_may_not_log_in(supervisor):
    supervisor.fail_requests("POST", "/wcp/login", status=403)
    assert "option access" in fails("tkg_cluster_info", "permission", supervisor={"namespace": "ml"})["msg"]
