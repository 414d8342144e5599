"""Our manifests and Helm values, held against the vendors' own schemas by a real API server."""

from __future__ import annotations

import json

import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.lab.kube.charts import ChartRepository
from ansible_collections.gpuops.vsphere.tests.support.documents import paths
from ansible_collections.gpuops.vsphere.tests.support.gpu_stack import NIC_POLICY, POLICY, helm_json
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds


@pytest.mark.parametrize("api_version", ["v1beta2", "v1beta1"])
def test_no_field_of_a_cluster_is_refused_or_pruned(
    make_lab, ready_fleet, upstream, training, monkeypatch, api_version
):
    lab = make_lab(fleet=ready_fleet, cluster_api=api_version, upstream=upstream)
    for name, value in lab.env.items():
        monkeypatch.setenv(name, value)
    training["node_pools"][1].update(labels={"team": "ml"}, taints=[{"key": "dedicated", "value": "ml"}])
    grown = {
        **training,
        "control_plane": {"replicas": 3},
        "node_pools": [{"name": "more", "vm_class": "l4-12c", "gpu": True}],
    }
    for options in (training, grown):
        succeeds("tkg_cluster", **options, wait=False)
        body = lab.supervisor.writes[-1].body
        sent = body if isinstance(body, dict) else json.loads(body)
        stored = lab.supervisor.api.get(lab.supervisor.cluster_path("ml", "training"))
        assert ("spec", "topology", "workers", "machineDeployments", "metadata", "annotations") in paths(sent)
        assert paths(sent) - paths(stored) == set()
    none = [{"name": name, "state": "absent"} for name in ("system", "gpu", "more")]
    emptied = succeeds("tkg_cluster", **{**grown, "node_pools": none}, allow_scale_in=True, wait=False)
    assert emptied["cluster"]["node_pools"] == []


@pytest.mark.parametrize("version", ["v26.7.0", "v25.3.4"])
def test_every_helm_value_is_known_to_the_chart_and_kept_by_the_crd(plain_cluster, vgpu, upstream, home, version):
    everything = {
        "registry": "registry.example.com/mirror",
        "proxy": {"http": "proxy.example.com:3128", "no_proxy": "example.com"},
        "mig": {"strategy": "mixed", "allow_reboot": True},
        "time_slicing": {"replicas": 2},
    }
    with ChartRepository(upstream) as charts:
        succeeds("gpu_operator", **{**vgpu, "chart_repository": charts.url}, **everything, chart_version=version)
    values = helm_json(plain_cluster, "get", "values", "gpu-operator", "-n", "gpu-operator")
    defaults = yaml.safe_load((upstream / "gpu-operator" / version / "values.yaml").read_text())
    # The subchart has defaults of its own, and the keys of a ConfigMap are free.
    assert values.pop("node-feature-discovery").keys() == {"image", "imagePullSecrets"}
    assert values["devicePlugin"]["config"].pop("data").keys() == {"any"}
    assert ("driver", "licensingConfig") in paths(values)
    for path in paths(values):
        known = defaults
        for key in path:
            assert isinstance(known, list) or key in known, path
            known = known if isinstance(known, list) else known[key]
    # These shape other objects than the ClusterPolicy.
    elsewhere = {("operator", "repository"), ("operator", "imagePullSecrets"), ("devicePlugin", "config", "create")}
    missing = paths(values) - paths(plain_cluster.api.get(POLICY)["spec"]) - elsewhere
    assert {path for path in missing if path[0] != "draDriver"} == set()


def test_no_field_of_a_nic_cluster_policy_is_refused_or_pruned(plain_cluster, upstream):
    with ChartRepository(upstream) as charts:
        succeeds(
            "network_operator",
            kubeconfig=plain_cluster.kubeconfig,
            chart_repository=charts.url,
            rdma_devices="15b3:101d",
            driver={"version": "doca3.4.1-26.04-1.1.0.0-1"},
            proxy={"https": "proxy.example.com:3128"},
            registry="registry.example.com:5000/mirror",
            registry_username="robot",
            registry_password="PULL-MARKER-41",
            wait=False,
        )
    body = plain_cluster.log.writes[-1].body
    sent = body if isinstance(body, dict) else json.loads(body)
    assert ("spec", "ofedDriver", "env", "value") in paths(sent)
    assert paths(sent) - paths(plain_cluster.api.get(NIC_POLICY)) == set()
