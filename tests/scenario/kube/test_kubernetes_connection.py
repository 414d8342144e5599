from __future__ import annotations

import json
import shutil
import socket
import sys
from pathlib import Path

import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.lab.tls import Authority
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds


@pytest.fixture
def direct(plain_cluster):
    return {"host": plain_cluster.url, "api_key": plain_cluster.token, "ca_cert": plain_cluster.ca_path}


def write_kubeconfig(path, cluster, user):
    entries = {"cluster": cluster, "user": user, "context": {"cluster": "a", "user": "a"}}
    document = {f"{kind}s": [{"name": "a", kind: entry}] for kind, entry in entries.items()}
    path.write_text(yaml.safe_dump({**document, "current-context": "a"}))
    return path


def test_awx_variables_work_and_say_when_they_switch_tls_off(plain_cluster, monkeypatch):
    monkeypatch.setenv("K8S_AUTH_HOST", plain_cluster.address)
    monkeypatch.setenv("K8S_AUTH_API_KEY", plain_cluster.token)
    assert "is not trusted" in fails("gpu_node_info", "connection")["msg"]
    monkeypatch.setenv("K8S_AUTH_VERIFY_SSL", "False")
    assert "K8S_AUTH_VERIFY_SSL" in succeeds("gpu_node_info")["warnings"][0]
    assert succeeds("gpu_node_info", validate_certs=False)["warnings"] == []
    monkeypatch.setenv("K8S_AUTH_VERIFY_SSL", "True")
    monkeypatch.setenv("K8S_AUTH_SSL_CA_CERT", str(plain_cluster.ca_path))
    assert succeeds("gpu_node_info")["warnings"] == []


def test_the_default_kubeconfig_is_used_and_the_pods_own_cluster_never(plain_cluster, home, monkeypatch):
    host, port = plain_cluster.address.split(":")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", host)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", port)
    assert "No Kubernetes cluster was given" in fails("gpu_node_info", "invalid_input")["msg"]
    assert plain_cluster.log.requests == []
    (home / ".kube").mkdir()
    shutil.copy(plain_cluster.kubeconfig, home / ".kube" / "config")
    succeeds("gpu_node_info")
    assert {request.user for request in plain_cluster.log.requests} == {"kubernetes-admin"}


def test_relative_paths_and_credential_plugins_reach_helm_too(plain_cluster, passthrough, tmp_path):
    shutil.copy(plain_cluster.ca_path, tmp_path / "ca.pem")
    version = "client.authentication.k8s.io/v1beta1"
    credential = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": plain_cluster.token}})
    plugin = {"apiVersion": version, "command": sys.executable, "args": ["-c", f"print({credential!r})"]}
    cluster = {"server": plain_cluster.url, "certificate-authority": "ca.pem"}
    kubeconfig = write_kubeconfig(tmp_path / "config", cluster, {"exec": plugin})
    succeeds("gpu_operator", check=True, **{**passthrough, "kubeconfig": kubeconfig})
    assert any("helm" in request.agent.lower() and request.status == 200 for request in plain_cluster.log.requests)

    write_kubeconfig(kubeconfig, cluster, {"exec": {**plugin, "args": ["-c", "raise SystemExit(1)"]}})
    assert "gave no credentials" in fails("gpu_node_info", "authentication", kubeconfig=kubeconfig)["msg"]


def test_a_wrong_token_is_tried_once(plain_cluster, direct):
    fails("gpu_node_info", "authentication", **{**direct, "api_key": "expired-token"})
    assert len(plain_cluster.log.requests) == 1


def test_transient_reads_are_retried(plain_cluster, direct):
    plain_cluster.fail_requests("GET", "/nodes$", status=503)
    plain_cluster.drop_replies("GET", "/pods$")
    succeeds("gpu_node_info", **direct)
    assert [request.status for request in plain_cluster.log.requests if request.path == "/api/v1/nodes"] == [503, 200]


def test_a_closed_port(direct):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = fails("gpu_node_info", "connection", **{**direct, "host": f"127.0.0.1:{closed.getsockname()[1]}"})
    assert "Cannot reach https://127.0.0.1" in result["msg"]


def test_a_cluster_that_is_no_supervisor(plain_cluster):
    result = fails("tkg_cluster_info", "unsupported", kubeconfig=plain_cluster.kubeconfig, namespace="default")
    assert "Connect to a Supervisor" in result["msg"]


def test_a_kubeconfig_whose_key_is_damaged(plain_cluster, tmp_path):
    document = yaml.safe_load(Path(plain_cluster.kubeconfig).read_text())
    user = {**document["users"][0]["user"], "client-key-data": "bm90IGEga2V5"}
    kubeconfig = write_kubeconfig(tmp_path / "config", document["clusters"][0]["cluster"], user)
    assert "certificate or key" in fails("gpu_node_info", "invalid_input", kubeconfig=kubeconfig)["msg"]


def test_results_and_failures_name_the_api_server(plain_cluster, direct, tmp_path):
    assert succeeds("gpu_node_info", kubeconfig=plain_cluster.kubeconfig)["api_server"] == plain_cluster.url
    assert fails("gpu_node_info", "not_found", **direct, names="gpu-9")["api_server"] == plain_cluster.url
    assert succeeds("gpu_validate", check=True, kubeconfig=tmp_path / "not-yet")["api_server"] is None


@pytest.mark.parametrize("source", ["option", "variable", "kubeconfig"])
def test_a_ca_outranks_the_environments_false(plain_cluster, direct, monkeypatch, tmp_path, source):
    other = Authority()
    stranger = other.ca_path
    monkeypatch.setenv("K8S_AUTH_VERIFY_SSL", "False")
    options = {**direct, "ca_cert": stranger}
    if source == "variable":
        monkeypatch.setenv("K8S_AUTH_SSL_CA_CERT", str(options.pop("ca_cert")))
    elif source == "kubeconfig":
        cluster, options = {"server": plain_cluster.url, "certificate-authority": str(stranger)}, {}
        kubeconfig = write_kubeconfig(tmp_path / "config", cluster, {"token": plain_cluster.token})
        monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    assert "is not trusted" in fails("gpu_node_info", "connection", **options)["msg"]
    assert plain_cluster.log.requests == []
    succeeds("gpu_node_info", **options, validate_certs=False)
