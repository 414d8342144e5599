"""Each declaration is refused before any connection: the kubeconfig that these tasks name does not exist."""

from __future__ import annotations

import os

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.io.kubeconfig import load_access
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

CLUSTER = {"name": "training", "namespace": "ml"}
PUBLIC = {"repository": "nvcr.io/nvidia", "image": "driver"}


@pytest.fixture(autouse=True)
def no_ambient_connection(monkeypatch):
    for name in os.environ:
        if name.startswith(("K8S_AUTH_", "VMWARE_", "KUBECONFIG")):
            monkeypatch.delenv(name)


@pytest.fixture
def refusal(tmp_path):
    def run(module, **options):
        result = fails(module, "invalid_input", check=True, kubeconfig=tmp_path / "config", **options)
        assert not result["changed"]
        return result["msg"]

    return run


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"version": 1.30}, "Put it in quotes"),
        ({"version": "latest"}, "is not like 1.34"),
        ({"name": "My Cluster"}, "not a valid name"),
        ({"namespace": None}, "Set namespace"),
        ({"storage_class": "vSAN Default Storage Policy"}, "'vsan-default-storage-policy'"),
        ({"control_plane": {"replicas": 2}}, "1, 3 or 5"),
        ({"pod_cidr": "10.0.0.1/16"}, "host bits set"),
        ({"service_cidr": "10.96.0.0"}, "single address"),
        ({"timeout": 0}, "at least 1"),
        ({"node_pools": [{"name": "a"}, {"name": " a "}]}, "'a' 2 times"),
        ({"supervisor": {}}, "cannot be combined with kubeconfig"),
    ],
)
def test_cluster(refusal, options, words):
    assert words in refusal("tkg_cluster", **{**CLUSTER, **options})


@pytest.mark.parametrize(
    ("pool", "words"),
    [
        ({"replicas": -1}, "at least 0"),
        ({"replicas": 1, "initial_replicas": 1}, "mutually exclusive"),
        ({"replicas": 1, "autoscale": {"min_replicas": 1, "max_replicas": 2}}, "mutually exclusive"),
        ({"autoscale": {"max_replicas": 2}}, "needs both"),
        ({"autoscale": {"min_replicas": 3, "max_replicas": 2}}, "max_replicas must be at least 3"),
        ({"autoscale": {"enabled": False}}, "how many nodes to keep"),
        ({"max_surge": -1}, "at least 0"),
        ({"os_version": 22.10}, "Put it in quotes"),
        ({"os_version": "jammy"}, "not an Ubuntu version"),
        ({"labels": {"gpu": True}}, "Put it in quotes"),
        ({"labels": {"team": "ml team"}}, "does not accept 'team=ml team'"),
        ({"taints": [{"key": "a b"}]}, "does not accept"),
        ({"volumes": [{"name": "data", "mount_path": "/data", "capacity": 50}]}, "such as 50Gi"),
        ({"volumes": [{"name": "data", "mount_path": "data", "capacity": "5Gi"}]}, "absolute path"),
    ],
)
def test_node_pool(refusal, pool, words):
    assert words in refusal("tkg_cluster", **CLUSTER, node_pools=[{"name": "gpu", **pool}])


@pytest.mark.parametrize(
    "options",
    [
        {"driver": PUBLIC},
        {"driver": {"repository": " NVCR.io/nvidia/ ", "image": "driver", "version": "580.95.05"}},
        {"driver": {"repository": "nvcr.io", "image": "nvidia/driver"}},
        {"values": {"driver": PUBLIC}},
    ],
)
def test_the_public_driver_is_refused_for_vgpu(refusal, options):
    assert "public driver" in refusal("gpu_operator", mode="vgpu", license_token="TOKEN-1", **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"driver": {"version": 570.10}}, "Put it in quotes"),
        ({"values": {"driver": {"version": 570.10}}}, "values.driver.version: YAML read"),
        ({"driver": {"version": "580.95.05-ubuntu22.04"}}, "give '580.95.05'"),
        ({"driver": {"image": "guest:580"}}, "bare image name"),
        ({"driver": {"repository": "https://registry.example.com"}}, "a registry and a path"),
        ({"driver": {"image": "a"}, "values": {"driver": {"image": "b"}}}, "disagree"),
        ({"values": {"driver.enabled": False}}, "Nest the keys"),
        ({"values": {"driver": "off"}}, "must be a mapping"),
        ({"mode": "passthrough", "license_token": "TOKEN-1"}, "needs no licence"),
        ({"license_token": "\n"}, "license_token is empty"),
        ({"registry_username": "robot"}, "needs both"),
        ({"registry": "robot:word@registry.example.com"}, "registry must be a host"),
        ({"chart_version": 26.7}, "Put it in quotes"),
        ({"chart_version": ">=25"}, "not an exact version"),
        ({"chart_repository": "charts.example.com"}, "must be an https://"),
        ({"chart_repository": "https://robot:word@charts.example.com"}, "must not contain a user name"),
        ({"chart": "./chart", "chart_repository": "https://charts.example.com"}, "bare name"),
    ],
)
def test_operator(refusal, options, words):
    assert words in refusal("gpu_operator", **options)


@pytest.mark.parametrize(
    ("module", "options", "words"),
    [
        ("gpu_validate", {"expected_nodes": 0}, "at least 1"),
        ("gpu_validate", {"vectoradd_image": " "}, "is empty"),
        ("gpu_node_info", {"names": []}, "selects nothing"),
        ("tkg_cluster_info", {"namespace": "ml", "names": []}, "selects nothing"),
        ("tkg_cluster_info", {"namespace": "ml"}, "Cannot read the kubeconfig"),
    ],
)
def test_other_modules(refusal, module, options, words):
    assert words in refusal(module, **options)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("users: [{user: {token: MARKER", "not valid YAML"),
        ("users: [{user: {token: !!int MARKER}}]", "not valid YAML"),
        ("users: &all [MARKER, *all]", "aliases"),
        ("", "has no current context"),
        ("MARKER", "is not a kubeconfig"),
        ("clusters: [MARKER]", "is not a kubeconfig"),
        ("contexts: [{name: prod, context: {}}]", "has no current context"),
        ("{current-context: prd, contexts: [{name: prod, context: {}}]}", "Did you mean 'prod'"),
        ("{current-context: a, contexts: [{name: a, context: {cluster: b}}]}", "names no cluster"),
    ],
)
def test_a_broken_kubeconfig_is_explained_and_not_quoted(refusal, tmp_path, content, words):
    (tmp_path / "config").write_text(content)
    message = refusal("gpu_node_info")
    assert words in message
    assert "MARKER" not in message


@pytest.mark.parametrize("date", ["2026-01-31T08:00:00Z", "2026-13-45"])
def test_a_date_in_a_kubeconfig_stays_text_so_that_helm_can_get_a_copy(tmp_path, date):
    (tmp_path / "config").write_text(
        "current-context: a\n"
        "contexts: [{name: a, context: {cluster: a, user: a}}]\n"
        "clusters: [{name: a, cluster: {server: 'https://cluster.invalid'}}]\n"
        f"users:\n- name: a\n  user:\n    auth-provider:\n      config:\n        expiry: {date}\n"
    )
    assert load_access([str(tmp_path / "config")], None).user == {"auth-provider": {"config": {"expiry": date}}}


def test_a_kubeconfig_that_is_not_written_yet_is_unmet_only_in_check_mode(tmp_path):
    path = str(tmp_path / "config")
    (unmet,) = succeeds("gpu_node_info", check=True, kubeconfig=path)["unmet"]
    assert (unmet["kind"], unmet["name"]) == ("cluster", path)
    assert "Cannot read the kubeconfig" in fails("gpu_node_info", "invalid_input", kubeconfig=path)["msg"]


def test_an_incomplete_connection():
    assert "workload_cluster" in fails("gpu_node_info", "invalid_input", supervisor={"namespace": "ml"})["msg"]
    assert "needs namespace" in fails("gpu_node_info", "invalid_input", supervisor={"workload_cluster": "a"})["msg"]
    assert "needs api_key" in fails("gpu_node_info", "invalid_input", host="127.0.0.1")["msg"]
    assert "disagree" in fails("tkg_cluster", "invalid_input", **CLUSTER, supervisor={"namespace": "other"})["msg"]


def test_a_kubeconfig_never_replaces_another_kind_of_file(tmp_path):
    dest = tmp_path / "config"
    dest.write_text("my notes")
    assert "not overwritten" in fails("supervisor_kubeconfig", "precondition", dest=dest)["msg"]
    assert dest.read_text() == "my notes"
    for wrong in (tmp_path, tmp_path / "missing" / "config"):
        assert "folder that exists" in fails("supervisor_kubeconfig", "invalid_input", dest=wrong)["msg"]
