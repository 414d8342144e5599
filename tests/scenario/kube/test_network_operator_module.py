from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.kube.machine import Node
from ansible_collections.gpuops.vsphere.tests.support.gpu_stack import (
    NIC_POLICY,
    converges,
    occupy,
    offered,
    refuses,
    running_images,
)
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

NAMESPACE = "nvidia-network-operator"


@pytest.fixture
def network(plain_cluster, chart_repository):
    return {"kubeconfig": plain_cluster.kubeconfig, "chart_repository": chart_repository.url, "timeout": 120}


def test_rdma_from_a_private_registry_to_removal(plain_cluster, network):
    plain_cluster.reset([Node("cpu-1"), Node("gpu-1", gpu="vgpu", nics=("15b3:101d",))])
    plain_cluster.faults.offline = True
    plain_cluster.registries = {"mirror.example.com": ("robot", "PULL-MARKER-41")}
    network.update(registry="mirror.example.com", registry_username="robot", registry_password="PULL-MARKER-41")
    done = converges(plain_cluster, "network_operator", **network, rdma_devices="0x15B3:0x101D")
    assert offered(plain_cluster, "rdma/") == {"gpu-1": {"rdma/rdma_shared_device_a": "63"}}
    assert (done["operator"]["rdma_nodes"], done["operator"]["ready"]) == (["gpu-1"], True)
    assert running_images(plain_cluster) == {row["image"] for row in done["images"]}
    assert not succeeds("network_operator", kubeconfig=plain_cluster.kubeconfig, rdma=True)["changed"]

    with_driver = {**network, "driver": {"version": "doca3.4.1-26.04-1.1.0.0-1"}}
    assert "reloads the NIC driver" in refuses(plain_cluster, "network_operator", "precondition", **with_driver)
    images = succeeds("network_operator", **with_driver, rdma_resource="fast", allow_driver_restart=True)["images"]
    assert offered(plain_cluster, "rdma/") == {"gpu-1": {"rdma/fast": "63"}}
    assert running_images(plain_cluster) <= {row["image"] for row in images}

    occupy(plain_cluster, NAMESPACE, "gpu-1", "rdma/fast")
    for change in ({"rdma": False}, {"state": "absent"}):
        assert "use RDMA on gpu-1" in fails("network_operator", "precondition", **network, **change)["msg"]
    planned = succeeds("network_operator", check=True, **network, rdma=False, allow_driver_restart=True)
    assert planned["disruptions"] == planned["changes"]
    assert planned["changes"][0].endswith(f"this takes the device from {NAMESPACE}/job on gpu-1")
    assert len(succeeds("network_operator", **network, state="absent", allow_driver_restart=True)["changes"]) == 3
    assert plain_cluster.api.get(NIC_POLICY) is None
    assert plain_cluster.api.items(f"/api/v1/namespaces/{NAMESPACE}/secrets") == []
    assert not succeeds("network_operator", **network, state="absent")["changed"]


def test_after_the_gpu_operator_and_without_a_nic(plain_cluster, network, passthrough):
    plain_cluster.reset([Node("gpu-1", gpu="passthrough")])
    succeeds("gpu_operator", **passthrough)
    network["timeout"] = 30
    assert "an NVIDIA NIC was found on 0" in fails("network_operator", "precondition", **network, rdma=True)["msg"]
    assert plain_cluster.api.get(NIC_POLICY)["status"]["state"] == "notReady"
    (unmet,) = succeeds("network_operator", check=True, **network, rdma=True)["unmet"]
    assert "VM class" in unmet["message"]
    names = [item["metadata"]["name"] for item in plain_cluster.api.items("/apis/apps/v1/daemonsets")]
    assert [name for name in names if "node-feature" in name] == ["gpu-operator-node-feature-discovery-worker"]
    assert not succeeds("network_operator", **network, rdma=True, expected_nodes=0)["changed"]
    assert "Node Feature Discovery" in fails("gpu_operator", "precondition", **passthrough, state="absent")["msg"]


def test_the_sriov_subchart_can_be_enabled_later_and_follows_the_registry(plain_cluster, network):
    plain_cluster.reset([Node("cpu-1")])
    plain_cluster.faults.offline = True
    plain_cluster.registries = {"mirror.example.com": ("robot", "word")}
    network.update(registry="mirror.example.com", registry_username="robot", registry_password="word", timeout=30)
    succeeds("network_operator", **network, wait=False)
    done = converges(plain_cluster, "network_operator", **network, values={"sriovNetworkOperator": {"enabled": True}})
    assert done["changes"][0] == "CustomResourceDefinition sriovoperatorconfigs.sriovnetwork.openshift.io: create"
    sources = {row["image"]: row["source"] for row in done["images"]}
    injector = "k8snetworkplumbingwg/network-resources-injector:v1.7.0"
    assert sources[f"mirror.example.com/{injector}"] == f"ghcr.io/{injector}"
    (pod,) = plain_cluster.api.items("/api/v1/pods", "name=sriov-network-operator")
    (container,) = pod["spec"]["containers"]
    assert {container["image"], *(item["value"] for item in container["env"])} <= sources.keys()
    assert all(image.startswith("mirror.example.com/") for image in sources)


@pytest.mark.parametrize("module", ["gpu_operator", "network_operator"])
def test_a_cluster_whose_only_workers_are_tainted(plain_cluster, network, module):
    taint = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
    worker = Node("gpu-1", gpu="passthrough", nics=("15b3:101d",), taints=[taint])
    plain_cluster.reset([Node("control-1", control_plane=True), worker])
    options = {"mode": "passthrough"} if module == "gpu_operator" else {"rdma": True}
    assert succeeds(module, **network, **options)["operator"]["ready"]
    (collector,) = plain_cluster.api.items("/api/v1/pods", "role=gc")
    assert collector["status"]["phase"] == "Running"
