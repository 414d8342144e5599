from __future__ import annotations

import json
import re

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.kube.objects import manifest
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds


def stored(supervisor):
    return supervisor.api.get(supervisor.cluster_path("ml", "training"))


def pools(supervisor):
    return {pool["name"]: pool for pool in stored(supervisor)["spec"]["topology"]["workers"]["machineDeployments"]}


def by_name(variables):
    return {variable["name"]: variable["value"] for variable in variables}


def gpu_nodes(supervisor):
    return [node for node in supervisor.workload("ml", "training").nodes.values() if node.gpu]


def named_in(lines):
    return set(re.findall(r"training-[-a-z0-9]+", " ".join(lines)))


def only(training, **options):
    """A task that names the cluster and declares nothing but `options`."""
    return {**{key: training[key] for key in ("supervisor", "namespace", "name", "timeout")}, **options}


def test_from_check_mode_to_deletion(supervisor, training):
    planned = succeeds("tkg_cluster", check=True, **training)
    assert planned["changes"] == [
        "cluster ml/training: create with Kubernetes v1.34 and 1 control plane node of class best-effort-medium",
        "cluster ml/training: add pool system with 1 node of class best-effort-small",
        "cluster ml/training: add pool gpu with 2 nodes of class l4-12c on ubuntu 22.04",
    ]
    assert (supervisor.writes, planned["unmet"], planned["warnings"]) == ([], [], [])

    done = succeeds("tkg_cluster", **training)
    assert (done["changes"], done["diff"], done["cluster"].keys()) == (
        planned["changes"],
        planned["diff"],
        planned["cluster"].keys(),
    )
    assert (done["cluster"]["ready"], done["cluster"]["version"]) == (True, "v1.34.1+vmware.1")
    assert done["cluster"]["node_pools"] == [
        {"name": "gpu", "vm_class": "l4-12c", "replicas": 2, "ready_replicas": 2, "gpu": True, "gpus_per_node": 1},
        {
            "name": "system",
            "vm_class": "best-effort-small",
            "replicas": 1,
            "ready_replicas": 1,
            "gpu": False,
            "gpus_per_node": 0,
        },
    ]
    assert [(node.os, node.os_version, node.taints[0]["key"]) for node in gpu_nodes(supervisor)] == [
        ("ubuntu", "22.04", "nvidia.com/gpu")
    ] * 2
    volumes = by_name(pools(supervisor)["gpu"]["variables"]["overrides"])["volumes"]
    assert [(item["mountPath"], item["capacity"], item["storageClass"]) for item in volumes] == [
        ("/var/lib/containerd", "50Gi", "vsan-r1"),
        ("/var/lib/kubelet", "50Gi", "vsan-r1"),
    ]
    assert succeeds("tkg_cluster_info", supervisor={"namespace": "ml"})["clusters"] == [done["cluster"]]
    read = {key: done["cluster"][key] for key in ("version", "storage_class")}
    read["control_plane"] = {key: done["cluster"]["control_plane"][key] for key in ("vm_class", "replicas")}
    read["node_pools"] = [
        {key: pool[key] for key in ("name", "vm_class", "replicas", "gpu")} for pool in done["cluster"]["node_pools"]
    ]
    assert succeeds("tkg_cluster", **only(training, **read))["changes"] == []
    assert (
        "Did you mean 'training'"
        in fails("tkg_cluster_info", "not_found", supervisor={}, namespace="ml", name="trainng")["msg"]
    )

    supervisor.log.clear()
    deletion, *losses = succeeds("tkg_cluster", check=True, **training, state="absent")["changes"]
    assert (deletion, len(losses)) == ("cluster ml/training: delete, with its volumes", 3)
    assert named_in(losses) == set(supervisor.workload("ml", "training").nodes)
    assert supervisor.writes == []
    deleted = succeeds("tkg_cluster", **training, state="absent")
    assert (deleted["changed"], deleted["cluster"], stored(supervisor)) == (True, None, None)
    assert not succeeds("tkg_cluster", **training, state="absent")["changed"]


def test_what_the_supervisor_rewrote_is_no_change_and_survives_one(supervisor, training):
    training = {**training, "cluster_class": "builtin-generic-v3.3.0"}
    succeeds("tkg_cluster", **training)
    before = stored(supervisor)["spec"]["topology"]
    assert before["version"] == "v1.34.1+vmware.1"
    assert before["classRef"]["name"] != "builtin-generic-v3.3.0"
    assert "kubernetes" in by_name(before["variables"])

    supervisor.log.clear()
    for version in ("1.34", " v1.34.1 ", "v1.34.1---vmware.1-vkr.4", "v1.34.1+vmware.1-vkr.4"):
        assert not succeeds("tkg_cluster", **{**training, "version": version})["changed"]
    assert supervisor.writes == []

    scaled = succeeds("tkg_cluster", **only(training, node_pools=[{"name": "gpu", "replicas": 3}]))
    assert scaled["changes"] == ["cluster ml/training: scale pool gpu from 2 to 3 nodes"]
    assert len(gpu_nodes(supervisor)) == 3
    before["workers"]["machineDeployments"][1]["replicas"] = 3
    assert stored(supervisor)["spec"]["topology"] == before
    assert not succeeds("tkg_cluster", **training)["changed"], "initial_replicas must not undo the scaling"


def test_nodes_go_or_are_replaced_only_with_permission_and_by_name(supervisor, training):
    succeeds("tkg_cluster", **{**training, "version": "1.33"})
    for options, allow in (
        ({"node_pools": [{"name": "gpu", "replicas": 1}]}, "allow_scale_in"),
        ({"node_pools": [{"name": "gpu", "labels": {"team": "ml"}}]}, "allow_node_replacement"),
        ({"version": "1.34"}, "allow_node_replacement"),
    ):
        supervisor.log.clear()
        planned = succeeds("tkg_cluster", check=True, **only(training, **options), **{allow: True})["changes"]
        for check in (True, False):
            refusal = fails("tkg_cluster", "precondition", check=check, **only(training, **options))["msg"]
            assert (allow in refusal, named_in([refusal])) == (True, named_in(planned))
        assert supervisor.writes == []
        before, candidates = set(supervisor.workload("ml", "training").nodes), {it.name for it in gpu_nodes(supervisor)}
        done = succeeds("tkg_cluster", **only(training, **options), **{allow: True})
        assert (done["cluster"]["ready"], done["changes"]) == (True, planned)
        gone = before - set(supervisor.workload("ml", "training").nodes)
        # Which node of a shrinking pool goes is Cluster API's choice.
        assert gone and named_in(planned) == (candidates if allow == "allow_scale_in" else gone)
    (node,) = gpu_nodes(supervisor)
    assert (node.labels["team"], node.taints[0]["key"]) == ("ml", "nvidia.com/gpu")
    assert node.kubernetes_version.startswith("v1.34.1")

    swap = [{"name": "gpu", "state": "absent"}, {"name": "whole", "vm_class": "l4-whole", "gpu": True}]
    fails("tkg_cluster", "precondition", **only(training, node_pools=swap))
    succeeds("tkg_cluster", **only(training, node_pools=swap), allow_scale_in=True)
    assert (list(pools(supervisor)), [node.gpu for node in gpu_nodes(supervisor)]) == (
        ["system", "whole"],
        ["passthrough"],
    )

    none = [{"name": name, "state": "absent"} for name in ("system", "whole")]
    assert (
        succeeds("tkg_cluster", **only(training, node_pools=none), allow_scale_in=True)["cluster"]["node_pools"] == []
    )


def test_a_new_gpu_pool_follows_the_os_of_the_others_and_can_have_a_zone(supervisor, training):
    training["node_pools"][1].update(os_version="24.04", initial_replicas=1)
    succeeds("tkg_cluster", **{**training, "control_plane": {**training["control_plane"], "os_version": "24.04"}})
    zones = "/apis/topology.tanzu.vmware.com/v1alpha1/namespaces/ml/zones"
    supervisor.api.create(zones, manifest("topology.tanzu.vmware.com/v1alpha1", "Zone", "zone-a", "ml"))
    whole = {"name": "whole", "vm_class": "l4-whole", "zone": "zone-a"}
    try:
        typo = fails("tkg_cluster", "not_found", **only(training, node_pools=[{**whole, "zone": "zone-b"}]))
        succeeds("tkg_cluster", **only(training, node_pools=[whole]))
    finally:
        supervisor.api.delete(f"{zones}/zone-a")
    assert "Did you mean 'zone-a'" in typo["msg"]
    assert pools(supervisor)["whole"]["failureDomain"] == "zone-a"
    nodes = supervisor.workload("ml", "training").nodes.values()
    assert [(node.os, node.os_version) for node in nodes if node.gpu or node.control_plane] == [("ubuntu", "24.04")] * 3


def test_the_cluster_class_is_the_newest_that_supports_the_version(supervisor, training):
    succeeds("tkg_cluster", **{**training, "version": "1.32"}, wait=False)
    (write,) = supervisor.writes
    sent = write.body if isinstance(write.body, dict) else json.loads(write.body)
    assert sent["spec"]["topology"]["classRef"]["name"] == "builtin-generic-v3.5.0"


def test_a_lost_reply_and_a_concurrent_edit_lose_nothing(supervisor, training):
    supervisor.drop_replies("POST", "/clusters$")
    assert len(succeeds("tkg_cluster", **training, wait=False)["changes"]) == 3
    assert [write.method for write in supervisor.writes] == ["POST"]

    def scale_system_pool():
        entries = [{**pool, "replicas": 2} for pool in pools(supervisor).values()]
        patch = {"spec": {"topology": {"workers": {"machineDeployments": entries}}}}
        supervisor.api.patch(supervisor.cluster_path("ml", "training"), patch)

    supervisor.before_request("PATCH", "/clusters/training$", scale_system_pool)
    succeeds("tkg_cluster", **only(training, node_pools=[{"name": "gpu", "replicas": 3}]), wait=False)
    assert {name: pool["replicas"] for name, pool in pools(supervisor).items()} == {"system": 2, "gpu": 3}
    assert 409 in [write.status for write in supervisor.writes]


def test_an_expired_token_is_renewed_once_during_the_wait(supervisor, training):
    supervisor.before_request("GET", "/machinedeployments$", supervisor.expire_tokens, skip=2)
    assert succeeds("tkg_cluster", **training)["cluster"]["ready"]
    assert [request.status for request in supervisor.log.requests].count(401) == 1
    assert len(supervisor.logins) == 2


def test_a_wait_ends_neither_on_early_conditions_nor_on_old_ones(supervisor, training):
    supervisor.faults.workers_never_join = True
    succeeds("tkg_cluster", **training, wait=False)
    supervisor.workload("ml", "training")
    assert "pool gpu has 0 of 2 nodes ready" in fails("tkg_cluster", "timeout", **{**training, "timeout": 3})["msg"]
    supervisor.faults.workers_never_join = False
    succeeds("tkg_cluster", **training)

    supervisor.faults.paused = True
    relabel = only(training, node_pools=[{"name": "gpu", "labels": {"a": "b"}}], timeout=1)
    result = fails("tkg_cluster", "timeout", **relabel, allow_node_replacement=True)
    assert "not yet acted on the latest change" in result["msg"]
    assert (result["changed"], len(named_in(result["changes"]))) == (True, 2)


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"version": "1.3"}, "not_found", "It offers v1.34.1+vmware.1-vkr.4, v1.33.6"),
        ({"version": "1.35"}, "not_found", "no ready and compatible"),
        ({"version": None, "storage_class": None}, "invalid_input", "needs version, storage_class"),
        ({"cluster_class": "builtin-generic-v3.4"}, "not_found", "Did you mean 'builtin-generic-v3.4.0'"),
        ({"node_pools": [{"name": "a", "vm_class": "l4-12c", "os_version": "18.04"}]}, "invalid_input", "OSImage"),
    ],
)
def test_check_mode_refuses_what_a_real_run_refuses(supervisor, training, change, code, words):
    for check in (True, False):
        result = fails("tkg_cluster", code, check=check, **{**training, **change})
        assert (words in result["msg"], result["changed"]) == (True, False), result["msg"]
    assert stored(supervisor) is None


def test_classes_that_are_not_bound_yet_are_unmet(supervisor, training):
    options = {**training, "storage_class": "vsan-r5", "node_pools": [{"name": "a", "vm_class": "unbound"}]}
    planned = succeeds("tkg_cluster", check=True, **options)
    assert [(item["kind"], item["name"]) for item in planned["unmet"]] == [
        ("vm_class", "unbound"),
        ("storage_class", "vsan-r5"),
    ]
    assert "Did you mean 'vsan-r1'" in fails("tkg_cluster", "not_found", **options)["msg"]
    assert supervisor.writes == []
