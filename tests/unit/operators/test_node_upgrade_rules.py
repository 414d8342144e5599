from __future__ import annotations

from dataclasses import replace

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import PreconditionFailed
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.node_upgrades import (
    GPU_DRIVER,
    NIC_DRIVER,
    DriverNode,
    Workloads,
    restart_line,
    stuck_upgrade,
    upgrades_pending,
)

CHART_DEFAULT = {"autoUpgrade": True, "maxUnavailable": "25%", "gpuPodDeletion": {}, "drain": {"enable": False}}
NODES = [DriverNode("a", "upgrade-done"), DriverNode("b", "upgrade-done")]


def pod(name, owner="ReplicaSet", gpu=True, empty_dir=False):
    container = {"resources": {"limits": {"nvidia.com/gpu": "1"} if gpu else {}}}
    owners = [{"kind": owner, "controller": True}] if owner else []
    return {
        "metadata": {"name": name, "namespace": "ml", "ownerReferences": owners},
        "spec": {"nodeName": "a", "containers": [container], "volumes": [{"emptyDir": {}}] if empty_dir else []},
    }


def line(*pods, driver=GPU_DRIVER, nodes=tuple(NODES), **policy):
    return restart_line(driver, nodes, nodes, {**CHART_DEFAULT, **policy}, Workloads(pods, pods))


def test_only_gpu_pods_are_stopped_and_only_they_can_block():
    others = pod("cache", owner=None, gpu=False, empty_dir=True)
    assert line(pod("serve"), others) == "restart the driver on a, b, which stops ml/serve"


@pytest.mark.parametrize(
    ("blocker", "reason", "setting"),
    [
        (pod("x", "StatefulSet", empty_dir=True), "an emptyDir volume", "deleteEmptyDir"),
        (pod("x", owner=None), "no controller", "force"),
    ],
)
def test_a_pod_blocks_until_its_own_setting_allows_the_eviction(blocker, reason, setting):
    other = {"force": True, "deleteEmptyDir": True, setting: False}
    with pytest.raises(PreconditionFailed, match=rf"ml/x on a \({reason}\).*gpuPodDeletion"):
        line(blocker, gpuPodDeletion=other)
    assert line(blocker, gpuPodDeletion={setting: True}).endswith("stops ml/x")


def test_a_daemon_sets_gpu_pod_blocks_whatever_is_allowed():
    with pytest.raises(PreconditionFailed, match="belongs to a DaemonSet"):
        line(pod("x", "DaemonSet"), gpuPodDeletion={"force": True, "deleteEmptyDir": True})


def test_a_drain_follows_a_refused_deletion_and_takes_every_pod():
    pods = (pod("x", owner=None), pod("web", gpu=False), pod("agent", "DaemonSet", gpu=False))
    assert line(*pods, drain={"enable": True, "force": True}).endswith("stops ml/x, ml/web")
    assert line(*pods[1:], drain={"enable": True}) == "restart the driver on a, b"
    assert line(*pods[1:], driver=NIC_DRIVER, drain={}).endswith("stops ml/web")


def test_a_cordoned_node_that_uses_up_the_allowance_is_named():
    nodes = [replace(NODES[0], is_down=True), NODES[1]]
    with pytest.raises(PreconditionFailed, match="while a stays cordoned"):
        line(nodes=nodes)
    assert line(nodes=nodes, maxUnavailable=2)
    assert line(nodes=[replace(nodes[0], state="upgrade-failed"), nodes[1]])


def test_a_wait_says_where_each_node_is():
    waiting = DriverNode("a", "upgrade-required", is_outdated=True, is_skipped=True)
    assert upgrades_pending(GPU_DRIVER, [waiting, DriverNode("b", "validation-required")], CHART_DEFAULT) == [
        "b is in the state validation-required",
        "a is in the state upgrade-required and labelled nvidia.com/gpu-driver-upgrade.skip",
    ]
    assert "autoUpgrade is off" in upgrades_pending(GPU_DRIVER, [waiting], {})[0]
    assert upgrades_pending(GPU_DRIVER, NODES, CHART_DEFAULT) == []


def test_a_failed_eviction_of_an_ordinary_pod_points_at_a_disruption_budget():
    error = stuck_upgrade(GPU_DRIVER, NODES[0], CHART_DEFAULT, Workloads([pod("serve")]))
    assert "PodDisruptionBudget may be blocking the eviction of ml/serve" in error.message


@pytest.mark.parametrize("is_skipped", [True, False])
def test_the_advice_for_a_failed_upgrade_names_a_label_that_would_prevent_the_retry(is_skipped):
    error = stuck_upgrade(GPU_DRIVER, replace(NODES[0], is_skipped=is_skipped), CHART_DEFAULT, Workloads())
    assert ("remove its label nvidia.com/gpu-driver-upgrade.skip" in error.message) == is_skipped
