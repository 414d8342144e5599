"""A new driver reaches the nodes only through the operators' upgrade controller."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.lab.kube.machine import Node
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.support.gpu_stack import (
    NIC_POLICY,
    POLICY,
    converges,
    cordoned,
    driver_images,
    occupy,
    offered,
    refuses,
)
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

GPU_DRIVER = "nvidia-driver-daemonset"
NEWER = {"driver": {"version": "595.99.01"}, "allow_driver_restart": True, "timeout": 40}
SCRATCH = [{"name": "shm", "emptyDir": {}}]


def test_pods_that_the_operator_would_not_evict_are_named_before_the_write(plain_cluster, passthrough):
    plain_cluster.reset([Node("gpu-1", gpu="passthrough")])
    succeeds("gpu_operator", **passthrough)
    job = occupy(plain_cluster, "gpu-operator", "gpu-1", "nvidia.com/gpu", volumes=SCRATCH)
    message = refuses(plain_cluster, "gpu_operator", "precondition", **{**passthrough, **NEWER})
    assert "gpu-operator/job on gpu-1 (no controller, an emptyDir volume)" in message

    deletion = {"driver": {"upgradePolicy": {"gpuPodDeletion": {"force": True, "deleteEmptyDir": True}}}}
    (line,) = converges(plain_cluster, "gpu_operator", **{**passthrough, **NEWER}, values=deletion)["changes"]
    assert "driver.version 595.91.07 -> 595.99.01" in line
    assert "restart the driver on gpu-1, which stops gpu-operator/job" in line
    assert (plain_cluster.api.get(job), cordoned(plain_cluster)) == (None, [])


def test_a_failed_upgrade_is_named_at_once_and_tried_again(plain_cluster, passthrough):
    plain_cluster.reset([Node("gpu-1", gpu="passthrough")])
    succeeds("gpu_operator", **passthrough)
    plain_cluster.before_request(
        "PATCH", "/clusterpolicies/", lambda: occupy(plain_cluster, "gpu-operator", "gpu-1", "nvidia.com/gpu")
    )
    newer = {**passthrough, **NEWER}
    message = fails("gpu_operator", "task_failed", **newer)["msg"]
    assert "gpu-1 is cordoned in the state upgrade-failed" in message
    assert "gpu-operator/job" in message
    assert cordoned(plain_cluster) == ["gpu-1"]
    assert "upgrade-failed" in fails("gpu_validate", "precondition", check=True, kubeconfig=newer["kubeconfig"])["msg"]

    plain_cluster.api.delete("/api/v1/namespaces/gpu-operator/pods/job")
    unallowed = {**newer, "allow_driver_restart": False}
    assert "allow_driver_restart" in refuses(plain_cluster, "gpu_operator", "precondition", **unallowed)
    assert "retry" in converges(plain_cluster, "gpu_operator", **newer)["changes"][0]
    assert driver_images(plain_cluster, GPU_DRIVER) == ["nvcr.io/nvidia/driver:595.99.01-ubuntu22.04"]
    assert cordoned(plain_cluster) == []


def test_a_driver_that_was_patched_in_the_cluster_policy_counts_as_installed(plain_cluster, passthrough, either_helm):
    plain_cluster.reset([Node("gpu-1", gpu="passthrough")])
    declared = {**passthrough, "driver": {"version": "595.91.07"}, "wait": False}
    succeeds("gpu_operator", **declared)
    plain_cluster.api.patch(POLICY, {"spec": {"driver": {"version": "595.99.01"}}})
    assert "595.99.01 -> 595.91.07" in refuses(plain_cluster, "gpu_operator", "precondition", **declared)
    succeeds("gpu_operator", **declared, allow_downgrade=True, allow_driver_restart=True)
    assert plain_cluster.api.get(POLICY)["spec"]["driver"]["version"] == "595.91.07"

    plain_cluster.api.patch(POLICY, {"spec": {"driver": {"version": "595.99.01"}}})
    succeeds("gpu_operator", **passthrough, wait=False, values={"dcgmExporter": {"enabled": False}})
    assert plain_cluster.api.get(POLICY)["spec"]["driver"]["version"] == "595.99.01"


def test_a_new_nic_driver_rolls_when_restarts_are_allowed(plain_cluster, chart_repository):
    old, new = "doca3.2.0-25.10-1.2.8.0-2", "doca3.4.1-26.04-1.1.0.0-1"
    plain_cluster.reset([Node("cpu-1"), Node("gpu-1", gpu="vgpu", nics=("15b3:101d",))])
    network = {"kubeconfig": plain_cluster.kubeconfig, "chart_repository": chart_repository.url, "rdma": True}
    succeeds("network_operator", **network, driver={"version": old}, timeout=90)
    assert "upgradePolicy" not in plain_cluster.api.get(NIC_POLICY)["spec"]["ofedDriver"]
    network.update(allow_driver_restart=True, timeout=40)

    job = occupy(plain_cluster, "nvidia-network-operator", "gpu-1", "rdma/rdma_shared_device_a")
    message = refuses(plain_cluster, "network_operator", "precondition", **network, driver={"version": new})
    assert "nvidia-network-operator/job on gpu-1 (no controller)" in message
    plain_cluster.api.delete(job)

    (line,) = converges(plain_cluster, "network_operator", **network, driver={"version": new})["changes"]
    assert f"ofedDriver.version {old} -> {new}" in line
    assert driver_images(plain_cluster, "mofed") == [f"nvcr.io/nvidia/mellanox/doca-driver:{new}-ubuntu22.04-amd64"]
    assert cordoned(plain_cluster) == []
    eventually(lambda: offered(plain_cluster, "rdma/"))
    assert "allow_downgrade" in fails("network_operator", "precondition", **network, driver={"version": old})["msg"]
