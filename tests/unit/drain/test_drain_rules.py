"""Which pods a drain refuses, which node a VM is, and what the marks do and undo."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.documents import merged
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import Unsupported
from ansible_collections.gpuops.vsphere.plugins.module_utils._drain import marks, nodes, pods
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles.kube_target import clusters_on_vsphere

KEY, OTHER_KEY = (marks.key_for(host, "5f0c2e11-aaaa") for host in ("host-1", "host-2"))
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
UUID = "4215a1b2-c3d4-e5f6-8899-aabbccddeeff"


def pod(kind="ReplicaSet"):
    owners = [{"kind": kind, "controller": True}]
    return {
        "metadata": {"name": "web", "namespace": "ml", "labels": {"app": "web"}, "ownerReferences": owners},
        "status": READY,
    }


def budget(selector, namespace="ml", desired=2, healthy=2):
    status = {"observedGeneration": 1, "expectedPods": 2, "currentHealthy": healthy, "desiredHealthy": desired}
    return {
        "metadata": {"name": "all", "namespace": namespace, "generation": 1},
        "spec": {"selector": selector},
        "status": status,
    }


def term(operator, *values):
    return {"matchExpressions": [{"key": "app", "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("budgets", "is_refused"),
    [
        ([budget({})], True),
        ([budget(None)], False),
        ([budget({}, namespace="other")], False),
        ([budget({"matchLabels": {"app": "db"}})], False),
        ([budget(term("In", "db", "web"))], True),
        ([budget(term("NotIn", "web"))], False),
        ([budget(term("Exists"))], True),
        ([budget(term("DoesNotExist"))], False),
        ([budget({}, desired=1)], False),
        ([budget({}, healthy=1)], False),
        ([budget({}, desired=1)] * 2, True),
    ],
)
def test_only_a_budget_that_can_never_allow_the_eviction_is_refused(budgets, is_refused):
    assert bool(pods.objections([pod()], budgets)) == is_refused


def test_the_pods_of_a_node_itself_stay():
    assert pods.to_evict([pod("DaemonSet"), pod("Node"), pod("Job")]) == [pod("Job")]


@pytest.mark.parametrize(
    "identity",
    [
        {"spec": {"providerID": f"vsphere://{UUID.upper()}"}},
        {"status": {"nodeInfo": {"systemUUID": UUID}}},
        {"status": {"nodeInfo": {"systemUUID": "B2A11542-D4C3-F6E5-8899-AABBCCDDEEFF"}}},
    ],
)
def test_a_node_is_found_by_the_uuid_of_its_vm(identity):
    assert nodes.names_by_uuid([{"metadata": {"name": "a"}, **identity}, {"metadata": {"name": "b"}}])[UUID] == "a"


def test_a_node_that_was_off_only_briefly_is_not_taken_for_back():
    node = {"metadata": {"name": "a"}, "status": {**READY, "nodeInfo": {"bootID": "1"}}}
    before = marks.before_of(merged(node, marks.cordon(node, KEY, "vm-1")), KEY)
    assert marks.why_not_back(node, before, was_off=True) == "a has not reported since its restart"
    assert marks.why_not_back(node, before, was_off=False) is None
    assert marks.why_not_back(merged(node, {"status": {"nodeInfo": {"bootID": "2"}}}), before, was_off=True) is None


def test_a_mark_that_is_not_ours_is_refused():
    with pytest.raises(Unsupported, match="node a was not written by this release"):
        marks.uncordon({"metadata": {"name": "a", "annotations": {KEY: "yes"}}}, KEY)


def test_a_cluster_is_resumed_by_the_last_of_our_hosts_and_never_after_a_foreign_pause():
    cluster, paused = {}, []
    for change, key in ((marks.pause, KEY), (marks.pause, OTHER_KEY), (marks.resume, KEY), (marks.resume, OTHER_KEY)):
        cluster = merged(cluster, change(cluster, key))
        paused.append(cluster["spec"].get("paused"))
    assert paused == [True, True, True, None]
    foreign = {"spec": {"paused": True}}
    assert (marks.pause(foreign, KEY), marks.resume(foreign, KEY)) == (None, None)


@pytest.mark.parametrize(
    ("version", "running", "stopped"),
    [
        ("v1alpha1", {"powerState": "poweredOn"}, ["poweredOff", "soft"]),
        ("v1alpha5", {"powerState": "PoweredOn", "powerOffMode": "Hard"}, ["PoweredOff", "Soft"]),
    ],
)
def test_a_virtual_machine_is_stopped_softly_and_gets_its_spec_back(version, running, stopped):
    machine = {"apiVersion": f"vmoperator.vmware.com/{version}", "spec": running}
    off = merged(machine, marks.power_off(machine, KEY))
    assert (list(off["spec"].values()), marks.power_on(off, OTHER_KEY)) == (stopped, None)
    assert merged(off, marks.power_on(off, KEY))["spec"] == running


def test_a_sites_clusters_are_found_without_rendering_their_secrets():
    def render(value):
        assert "vault" not in str(value)
        return value

    site = {
        "gpuops_vsphere_cluster": "AI",
        "tkg_gpu_cluster_clusters": [
            {"name": "training", "namespace": "ml", "operator": {"license_token": "{{ vault_token }}"}},
            {"name": "edge", "platform": "vSphere", "kubeconfig_dest": "edge.yml"},
            {"name": "old", "platform": "vsphere"},
            {"name": "cloud", "platform": "aws"},
        ],
        "gpu_operator_clusters": [
            {"name": "training"},
            {"name": "cloud"},
            {"name": "lab"},
            {"operator": {"kubeconfig": "k"}},
        ],
    }
    assert clusters_on_vsphere(site, render) == [
        {"name": "training", "supervisor": {"cluster": "AI", "namespace": "ml", "workload_cluster": "training"}},
        {"name": "edge", "kubeconfig": "edge.yml"},
        {"name": "old"},
        {"name": "lab", "context": "lab"},
        {"name": "k", "kubeconfig": "k"},
    ]
