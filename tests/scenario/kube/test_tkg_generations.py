"""tkg_cluster on each generation of Supervisor. Where the vendors' schemas are available, the API server uses those."""

from __future__ import annotations

import base64
import json
import os
from pathlib import Path

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.lab.tls import authority
from ansible_collections.gpuops.vsphere.tests.support.documents import paths
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

NAMED = {"supervisor": {"cluster": "GPU Cluster"}, "namespace": "ml", "name": "training", "timeout": 120}
PROXY = "http://proxy.invalid:3128"
CLOSED_NETWORK = {"proxy": {"https": PROXY, "no_proxy": ["10.0.0.0/8"]}, "trusted_cas": [authority().ca_path]}


@pytest.fixture
def start(make_lab, ready_fleet, monkeypatch):
    def supervisor_of(generation, **options):
        upstream = os.environ.get("GPUOPS_UPSTREAM")
        lab = make_lab(fleet=ready_fleet, cluster_api=generation, upstream=upstream and Path(upstream), **options)
        for name, value in lab.env.items():
            monkeypatch.setenv(name, value)
        return lab.supervisor

    return supervisor_of


def change(supervisor, /, **options):
    """Check mode predicts it, one write makes it with no field pruned, and a rerun sends none."""
    options = {**NAMED, **options}
    supervisor.log.clear()
    planned = succeeds("tkg_cluster", check=True, **options)
    assert supervisor.log.writes == []
    done = succeeds("tkg_cluster", **options)
    for key in ("changes", "diff", "node_changes"):
        assert done[key] == planned[key]
    assert done["cluster"]["ready"]
    assert done["cluster"]["ready_nodes"] == len(supervisor.workload("ml", "training").nodes)
    assert not succeeds("tkg_cluster", **options)["changed"]
    (write,) = [write for write in supervisor.log.writes if write.status != 409 and "/secrets" not in write.path]
    sent = write.body if isinstance(write.body, dict) else json.loads(write.body)
    assert paths(sent) - paths(supervisor.api.get(supervisor.cluster_path("ml", "training"))) == set()
    return done


def refusal(supervisor, code, /, **options):
    supervisor.log.clear()
    message = fails("tkg_cluster", code, **{**NAMED, **options})["msg"]
    assert supervisor.log.writes == []
    return message


def stored_spec(supervisor):
    return supervisor.api.get(supervisor.cluster_path("ml", "training"))["spec"]


def ca_text():
    return Path(authority().ca_path).read_text()


def gpu_nodes(supervisor):
    return [node for node in supervisor.workload("ml", "training").nodes.values() if node.gpu]


def gpu_pool(**options):
    return {"node_pools": [{"name": "gpu", **options}]}


@pytest.mark.parametrize(
    ("generation", "api", "first", "second", "photon_only", "incompatible", "ubuntu"),
    [
        ("v1alpha2", "auto", "1.20", "1.21", "1.22", "1.24", "20.04"),
        ("v1alpha3", "tkc", "1.30", "1.31", "1.29", "1.28", "22.04"),
    ],
)
def test_the_life_of_a_tkc(start, training, generation, api, first, second, photon_only, incompatible, ubuntu):
    supervisor, training = start(generation), {**training, "api": api, "version": first}
    for options, code, words in (
        ({"version": photon_only}, "invalid_input", "only for Photon"),
        ({"version": incompatible}, "not_found", "no ready and compatible"),
        ({"storage_class": "vsan-r5"}, "not_found", "no storage class 'vsan-r5'"),
        (gpu_pool(vm_class="unbound"), "not_found", "no VM class 'unbound'"),
        (gpu_pool(vm_class="best-effort-small", gpu=True), "precondition", "has no NVIDIA GPU"),
    ):
        assert words in refusal(supervisor, code, **{**training, **options})

    by_default = succeeds("tkg_cluster", check=True, **{**training, "api": "auto"})["cluster"]["api_version"]
    assert by_default == {"v1alpha2": "v1alpha2", "v1alpha3": "v1beta1"}[generation]
    created = change(supervisor, **training, **CLOSED_NETWORK)["cluster"]
    network = stored_spec(supervisor)["settings"]["network"]
    assert network["proxy"] == {"httpProxy": PROXY, "httpsProxy": PROXY, "noProxy": ["10.0.0.0/8"]}
    assert [base64.b64decode(item["data"]).decode() for item in network["trust"]["additionalTrustedCAs"]] == [ca_text()]
    assert created["api_version"] == generation
    assert [(node.os, node.os_version, node.taints[0]["key"]) for node in gpu_nodes(supervisor)] == [
        ("ubuntu", ubuntu, "nvidia.com/gpu")
    ] * 2
    assert succeeds("tkg_cluster_info", supervisor={"namespace": "ml"})["clusters"] == [created]
    missing = succeeds("gpu_node_info", check=True, supervisor={"namespace": "ml", "workload_cluster": "trainng"})
    assert "Did you mean 'training'" in missing["unmet"][0]["message"]

    # From here on no task says which kind it means.
    whole = {"name": "whole", "vm_class": "l4-whole", "gpu": True, "taints": [{"key": "team", "value": "ml"}]}
    change(supervisor, node_pools=[{"name": "gpu", "replicas": 3}, whole])
    assert sorted(node.gpu for node in gpu_nodes(supervisor)) == ["passthrough", "vgpu", "vgpu", "vgpu"]
    change(supervisor, node_pools=[{"name": "gpu", "replicas": 1}, {**whole, "state": "absent"}], allow_scale_in=True)
    change(supervisor, version=second, allow_node_replacement=True)
    (node,) = gpu_nodes(supervisor)
    assert (node.os, node.kubernetes_version.startswith(f"v{second}.")) == ("ubuntu", True)

    supervisor.faults.paused = True
    relabel = {**NAMED, **gpu_pool(labels={"team": "ml"}), "allow_node_replacement": True}
    assert "not yet acted on" in fails("tkg_cluster", "timeout", **{**relabel, "timeout": 1})["msg"]
    supervisor.faults.paused = False
    succeeds("tkg_cluster", **relabel)
    assert [node.labels["team"] for node in gpu_nodes(supervisor)] == ["ml"]

    # Without the objects behind it, only the TanzuKubernetesCluster's own status tells of the rollout.
    supervisor.fail_requests("GET", r"/(clusters/training|machinedeployments)$", status=403, times=None)
    change(supervisor, **gpu_pool(labels={"team": "ai"}), allow_node_replacement=True)
    assert [node.labels["team"] for node in gpu_nodes(supervisor)] == ["ai"]

    assert succeeds("tkg_cluster", **NAMED, state="absent")["changed"]
    assert [write.path for write in supervisor.log.writes if "/tanzukubernetesclusters/" not in write.path] == []
    assert supervisor.api.items("/apis/cluster.x-k8s.io/v1beta1/namespaces/ml/clusters") == []


@pytest.mark.parametrize(("generation", "variables"), [("v1beta2", "new"), ("v1beta1", "new"), ("v1beta1", "old")])
def test_day_two_of_a_cluster(start, training, generation, variables):
    supervisor = start(generation, variables=variables)
    assert "serves no TanzuKubernetesCluster" in refusal(supervisor, "unsupported", **training, api="tkc")
    assert "only for Photon" in refusal(supervisor, "invalid_input", **{**training, "version": "1.31"})

    # The one passthrough GPU is then taken, so none is spare.
    pools = [
        {"name": "system", "vm_class": "best-effort-small", "autoscale": {"min_replicas": 1, "max_replicas": 3}},
        {"name": "gpu", "vm_class": "l4-whole", "gpu": True, "labels": {"team": "ml"}},
    ]
    created = change(supervisor, **{**training, "version": "1.32", "node_pools": pools}, **CLOSED_NETWORK)
    values = {item["name"]: item["value"] for item in stored_spec(supervisor)["topology"]["variables"]}
    if variables == "new":
        assert values["osConfiguration"] == {
            "systemProxy": {"http": PROXY, "https": PROXY, "noProxy": ["10.0.0.0/8"]},
            "trust": {"additionalTrustedCAs": [{"caCert": {"content": ca_text()}}]},
        }
    else:
        (entry,) = values["trust"]["additionalTrustedCAs"]
        secret = supervisor.api.get("/api/v1/namespaces/ml/secrets/training-user-trusted-ca-secret")
        assert base64.b64decode(base64.b64decode(secret["data"][entry["name"]])).decode() == ca_text()
        assert values["proxy"]["httpsProxy"] == PROXY
    assert (created["cluster"]["api_version"], created["cluster"]["nodes"]) == (generation, 3)
    (node,) = gpu_nodes(supervisor)
    assert (node.os, node.labels["team"], node.taints[0]["key"]) == ("ubuntu", "ml", "nvidia.com/gpu")
    assert "The autoscaler sizes" in refusal(supervisor, "precondition", node_pools=[{"name": "system", "replicas": 2}])
    change(supervisor, node_pools=[{"name": "system", "autoscale": {"min_replicas": 2, "max_replicas": 3}}])
    assert len(supervisor.workload("ml", "training").nodes) == 4
    fixed = {"name": "system", "replicas": 1, "autoscale": {"enabled": False}}
    assert change(supervisor, node_pools=[fixed], allow_scale_in=True)["cluster"]["nodes"] == 3

    assert "Upgrade to 1.33 first" in refusal(supervisor, "unsupported", version="1.34", allow_node_replacement=True)
    supervisor.faults.paused = True
    succeeds("tkg_cluster", **NAMED, version="1.33", allow_node_replacement=True, wait=False)
    assert "still running" in refusal(supervisor, "precondition", version="1.34", allow_node_replacement=True)
    supervisor.faults.paused = False

    def last_state():
        result = fails("tkg_cluster_info", "timeout", supervisor={"namespace": "ml"}, wait=True, timeout=1)
        return result["clusters"][0]["ready_nodes"] == 2 and "2 nodes instead of 1" in result["msg"] and result["msg"]

    assert "pool gpu" in eventually(last_state)
    change(supervisor, **gpu_pool(max_surge=0))
    change(supervisor, version="1.34", allow_node_replacement=True)
    assert [node.kubernetes_version for node in gpu_nodes(supervisor)] == ["v1.34.1+vmware.1"]
