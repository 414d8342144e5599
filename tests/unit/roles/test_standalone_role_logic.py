from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import clusters, site
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.handover import handed_over
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.shapes import module_options
from ansible_collections.gpuops.vsphere.tests.support.standalone import AWS, AZURE, SECRET

ON_SUPERVISOR = {"name": "gpu", "namespace": "ml"}


def declared(*items):
    return {"cluster": "GPU Cluster", "items": list(items)}


@pytest.mark.parametrize(
    ("items", "words"),
    [
        ([{**AWS, "platform": "gcp"}], "must be one of supervisor, aws, azure, vsphere"),
        ([AWS, {**AWS, "platform": " AWS ", "namespace": "default"}], "twice"),
        ([{**AWS, "node_pools": []}], "declared as workers"),
        ([{**AWS, "state": "absent"}], "delete_cluster"),
    ],
)
def test_bad_declarations(items, words):
    with pytest.raises(InvalidInput, match=words):
        clusters.tkg_clusters(declared(*items))


def test_only_the_confirmed_one_of_three_namesakes_is_deleted():
    inputs = declared(AWS, AZURE, ON_SUPERVISOR)
    with pytest.raises(InvalidInput, match="aws/default/gpu, azure/default/gpu, supervisor/ml/gpu"):
        clusters.cluster_to_delete(inputs, "gpu")
    to_delete = clusters.cluster_to_delete(inputs, "azure/default/gpu")
    assert (to_delete["platform"], to_delete["state"], SECRET in str(to_delete)) == ("azure", "absent", False)
    assert "platform" not in clusters.cluster_to_delete(inputs, "ml/gpu")


def test_relative_paths_start_where_the_user_stands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"kubeconfig_dest": "./out", "operator": {"chart": "./chart.tgz"}}
    aws, supervised = clusters.tkg_clusters(declared({**AWS, **files, "config_file": "in"}, {**ON_SUPERVISOR, **files}))
    paths = [
        handed_over(aws["cluster"], module_options("tkg_standalone_cluster"))["config_file"],
        handed_over(supervised["kubeconfig"], module_options("supervisor_kubeconfig"))["dest"],
        handed_over(aws["stack"]["operator"], module_options("gpu_operator"))["chart"],
    ]
    assert paths == [str(tmp_path / name) for name in ("in", "out", "chart.tgz")]
    others = {"chart": "gpu-operator", "registry_password": "./x", "supervisor": {"ca_path": "ca.pem"}}
    assert handed_over(others, module_options("gpu_operator")) == {
        **others,
        "supervisor": {"ca_path": str(tmp_path / "ca.pem")},
    }


def test_a_standalone_namespace_is_not_taken_for_the_vsphere_namespace_of_that_name():
    cluster = {
        **ON_SUPERVISOR,
        "platform": "aws",
        "ready": False,
        "control_plane": {"vm_class": "t3.large"},
        "node_pools": [],
    }
    namespaces = {"namespaces": [{"name": "ml", "vm_classes": [], "storage_policies": []}]}
    assert site.unexplained({"namespaces": namespaces, "clusters": {"clusters": [cluster], "unmet": []}}) == []


@pytest.mark.parametrize("option", ["kubeconfig", "context", "host"])
def test_a_deletion_never_drops_the_connection_that_was_declared(option):
    with pytest.raises(InvalidInput, match=f"cannot use {option}"):
        clusters.cluster_to_delete(declared({**ON_SUPERVISOR, option: "elsewhere"}), "gpu")


def test_a_null_in_supervisor_keeps_the_roles_cluster():
    to_delete = clusters.cluster_to_delete(declared({**ON_SUPERVISOR, "supervisor": {"cluster": None}}), "gpu")
    assert to_delete["supervisor"] == {"cluster": "GPU Cluster"}


@pytest.mark.parametrize(
    ("validation", "expected"),
    [({"expected_nodes": None, "expected_gpus": None}, (3, 3)), ("true", (3, 3)), (True, (3, 3)), ("off", None)],
)
def test_validation_expects_the_pools_nodes_however_it_is_asked_for(validation, expected):
    (calls,) = clusters.tkg_clusters(declared({**ON_SUPERVISOR, "validation": validation}))
    checks = clusters.with_expected_nodes(calls["stack"], {"node_pools": [{"gpu": True, "replicas": 3}]})["validation"]
    assert (checks and (checks["expected_nodes"], checks["expected_gpus"])) == expected


def test_validation_expects_every_gpu_of_a_pools_class():
    (calls,) = clusters.tkg_clusters(declared({**ON_SUPERVISOR, "validation": True}))
    pools = [{"gpu": True, "replicas": 3, "gpus_per_node": 2}, {"gpu": True, "replicas": 1, "gpus_per_node": None}]
    assert clusters.with_expected_nodes(calls["stack"], {"node_pools": pools})["validation"]["expected_gpus"] == 7
