from __future__ import annotations

import pytest
from ansible.errors import AnsibleFilterError

from ansible_collections.gpuops.vsphere.plugins.filter.role_logic import role_logic

TRAINING = {"name": "training", "namespace": "ml"}
EDGE = {"name": "edge", "platform": "vsphere"}


def reached(*items, **site):
    stacks = role_logic({"cluster": "Other", "items": list(items), "site": site}, "clusters.operator_clusters")
    return [{key: value for key, value in stack["validation"].items() if value is not None} for stack in stacks]


def test_a_name_alone_is_the_context_of_that_name():
    assert reached({"name": "scratch"}, {"name": "other", "api_key": "k"}) == [
        {"context": "scratch"},
        {"context": "other", "api_key": "k"},
    ]


def test_a_name_alone_is_the_sites_cluster_on_the_supervisor_that_made_it():
    site = {"tkg_gpu_cluster_clusters": [TRAINING], "gpuops_vsphere_cluster": "GPU"}
    login = {"cluster": "GPU", "namespace": "ml", "workload_cluster": "training"}
    assert reached({"name": " Training"}, **site) == [{"supervisor": login}]
    assert reached({"name": "training"}, **site, tkg_gpu_cluster_cluster="West")[0]["supervisor"]["cluster"] == "West"


def test_a_name_alone_is_a_standalone_clusters_kubeconfig_or_a_listed_clusters_connection():
    created = [{**EDGE, "kubeconfig_dest": "edge.yml"}]
    assert reached({"name": "edge"}, tkg_gpu_cluster_clusters=created) == [{"kubeconfig": "edge.yml"}]
    listed = [{"name": "cloud", "operator": {"kubeconfig": "cloud.yml"}}]
    assert reached({"name": "cloud"}, gpu_operator_clusters=listed) == [{"kubeconfig": "cloud.yml"}]


def test_a_name_beside_a_connection_is_only_a_label():
    assert reached({"name": "training", "kubeconfig": "k"}, tkg_gpu_cluster_clusters=[TRAINING]) == [
        {"kubeconfig": "k"}
    ]


@pytest.mark.parametrize(
    ("items", "created", "words"),
    [
        ([{"name": "training"}], [TRAINING, {**TRAINING, "namespace": "dev"}], "2 clusters named 'training'"),
        ([{"name": "edge"}], [EDGE], "kubeconfig_dest"),
        ([{"name": "a"}, {"name": "b", "context": "a"}], [], "'a' has the same connection"),
    ],
)
def test_a_target_that_is_not_one_cluster_is_refused(items, created, words):
    with pytest.raises(AnsibleFilterError, match=words):
        reached(*items, tkg_gpu_cluster_clusters=created)


def test_other_declarations_are_read_only_to_look_a_name_up():
    def read(item):
        return role_logic([item], "kube_target.variables_to_read", ["tkg_gpu_cluster_clusters", "my_cluster"], "x")

    assert (read({"name": "a"}), read({"name": "a", "context": "b"}), read({})) == (
        ["tkg_gpu_cluster_clusters"],
        [],
        [],
    )
