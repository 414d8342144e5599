from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.kube.machine import Node
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

ENFORCE = "pod-security.kubernetes.io/enforce"


def statuses(result):
    return {node["name"]: node["status"] for node in result["nodes"]}


def probes(cluster):
    return cluster.api.items("/api/v1/pods", labels="gpuops.vsphere/probe")


@pytest.fixture
def target(plain_cluster, vgpu):
    """Options that reach a cluster with two working vGPU nodes."""
    succeeds("gpu_operator", **vgpu)
    plain_cluster.log.clear()
    return {"kubeconfig": plain_cluster.kubeconfig}


def test_every_gpu_node_is_probed_in_parallel_and_nothing_is_left(plain_cluster, target):
    planned = succeeds("gpu_validate", check=True, **target, expected_nodes=2)
    assert (statuses(planned), planned["unmet"]) == ({"gpu-1": "not_tested", "gpu-2": "not_tested"}, [])
    assert plain_cluster.log.writes == []

    result = succeeds("gpu_validate", **target, expected_nodes=2, expected_gpus=2, busy_nodes="fail")
    row = {"status": "passed", "gpus": 1, "product": "NVIDIA-L4-12C", "detail": "CUDA VectorAdd passed"}
    row.update(driver_version="580.95.05", license="licensed")
    assert result["nodes"] == [{"name": "gpu-1", **row}, {"name": "gpu-2", **row}]
    assert (result["changed"], result["warnings"]) == (False, [])
    assert [write.method for write in plain_cluster.log.writes] == ["POST", "POST", "DELETE", "DELETE"]
    assert "POST POST" in " ".join(request.method for request in plain_cluster.log.requests)
    assert probes(plain_cluster) == []

    assert [item["kind"] for item in succeeds("gpu_validate", check=True, **target, expected_nodes=3)["unmet"]] == [
        "cluster"
    ]
    assert "2 GPUs, expected" in fails("gpu_validate", "timeout", **target, expected_gpus=3, timeout=1)["msg"]


def test_only_the_operators_namespace_is_relaxed(plain_cluster, target):
    namespaces = [item["metadata"] for item in plain_cluster.api.items("/api/v1/namespaces")]
    assert [item["name"] for item in namespaces if ENFORCE in item["labels"]] == ["gpu-operator"]
    ordinary = {"metadata": {"name": "plain"}, "spec": {"containers": [{"name": "main", "image": "busybox"}]}}
    with pytest.raises(Exception, match="restricted"):
        plain_cluster.api.create("/api/v1/namespaces/default/pods", ordinary)

    assert set(statuses(succeeds("gpu_validate", **target, namespace="default")).values()) == {"passed"}
    assert all(write.path.startswith("/api/v1/namespaces/default/pods") for write in plain_cluster.log.writes)
    assert "'nowhere'" in fails("gpu_validate", "not_found", **target, namespace="nowhere")["msg"]


def test_a_ready_policy_without_gpu_nodes_fails(plain_cluster, passthrough):
    plain_cluster.reset([Node("cpu-1")])
    installed = succeeds("gpu_operator", **passthrough)
    assert installed["warnings"] == ["The GPU Operator is ready, but sees no node with an NVIDIA GPU."]
    assert plain_cluster.api.get("/apis/nvidia.com/v1/clusterpolicies/cluster-policy")["status"]["state"] == "ready"
    result = fails("gpu_validate", "timeout", kubeconfig=plain_cluster.kubeconfig, timeout=1)
    assert "found 0 GPU nodes" in result["msg"]
    assert result["nodes"] == []


def test_each_way_for_a_probe_to_fail_is_named(plain_cluster, target):
    faults = plain_cluster.faults
    faults.vectoradd_fails = {"gpu-2"}
    result = fails("gpu_validate", "task_failed", **target)
    assert statuses(result) == {"gpu-1": "passed", "gpu-2": "failed"}
    assert "gpu-2 (vectoradd: exit code 1" in result["msg"]
    assert "log: " in result["nodes"][1]["detail"]

    faults.vectoradd_fails, faults.unpullable = set(), {"cuda-sample"}
    assert "ImagePullBackOff" in fails("gpu_validate", "task_failed", **target)["msg"]

    faults.unpullable, faults.never_start = set(), {"cuda-sample"}
    assert "no result within 2 s" in fails("gpu_validate", "task_failed", **target, probe_timeout=2)["msg"]

    faults.never_start = set()
    silent = fails(
        "gpu_validate", "task_failed", **target, vectoradd_image="nvcr.io/nvidia/cuda:12.5.0-base-ubuntu22.04"
    )
    assert "without printing 'Test PASSED'" in silent["msg"]

    plain_cluster.fail_requests("GET", "/log$", status=403, message="logs are forbidden")
    assert fails("gpu_validate", "permission", **target)["nodes"] == []
    assert probes(plain_cluster) == []

    plain_cluster.drop_replies("POST", "/pods$")
    assert set(statuses(succeeds("gpu_validate", **target)).values()) == {"passed"}


def test_a_failing_driver_is_named_with_its_node(plain_cluster, target):
    plain_cluster.faults.driver_fails = {"gpu-2"}
    eventually(lambda: succeeds("gpu_node_info", **target, query="[?gpus==`0`].name")["query_result"] == ["gpu-2"])
    for code, options in (("timeout", {"timeout": 2}), ("precondition", {"check": True})):
        result = fails("gpu_validate", code, **target, **options)
        assert "CrashLoopBackOff" in result["msg"]
        assert statuses(result) == {"gpu-1": "not_tested", "gpu-2": "failed"}
    assert plain_cluster.log.writes == []


def test_a_busy_node_is_not_tested_and_its_pod_stays(plain_cluster, target, vgpu):
    container = {
        "name": "main",
        "image": "nvcr.io/nvidia/pytorch:25.01",
        "resources": {"limits": {"nvidia.com/gpu": 1}},
    }
    pods = "/api/v1/namespaces/gpu-operator/pods"
    plain_cluster.api.create(
        pods, {"metadata": {"name": "job"}, "spec": {"nodeName": "gpu-1", "containers": [container]}}
    )

    result = succeeds("gpu_validate", **target)
    assert statuses(result) == {"gpu-1": "not_tested", "gpu-2": "passed"}
    assert result["warnings"] == ["Not tested: gpu-1 (every GPU is in use)."]
    assert statuses(fails("gpu_validate", "precondition", **target, busy_nodes="fail")) == statuses(result)
    fails("gpu_validate", "precondition", check=True, **target, busy_nodes="fail")
    assert "deletionTimestamp" not in plain_cluster.api.get(f"{pods}/job")["metadata"]

    (node,) = succeeds("gpu_node_info", **target, names=" GPU-1 ")["nodes"]
    assert (node["gpus"], node["gpus_used"], node["memory_mb"], node["driver_version"]) == (1, 1, 12288, "580.95.05")
    assert "Did you mean 'gpu-" in fails("gpu_node_info", "not_found", **target, names="gpu-3")["msg"]
    assert "on gpu-1" in fails("gpu_operator", "precondition", **vgpu, state="absent")["msg"]


def test_without_the_operator(plain_cluster):
    planned = succeeds("gpu_validate", check=True, kubeconfig=plain_cluster.kubeconfig)
    assert [(item["kind"], item["name"]) for item in planned["unmet"]] == [("operator", "gpu-operator")]
    assert fails("gpu_validate", "not_found", kubeconfig=plain_cluster.kubeconfig)["nodes"] == []


def test_a_node_without_operands_is_excluded_and_the_others_are_tested(plain_cluster, passthrough):
    excluded = Node("gpu-2", gpu="passthrough", labels={"nvidia.com/gpu.deploy.operands": "false"})
    plain_cluster.reset([Node("gpu-1", gpu="passthrough"), excluded])
    succeeds("gpu_operator", **passthrough)
    target = {"kubeconfig": plain_cluster.kubeconfig, "timeout": 10, "busy_nodes": "fail"}
    result = succeeds("gpu_validate", **target)
    assert (statuses(result), result["warnings"]) == ({"gpu-1": "passed", "gpu-2": "excluded"}, [])
    assert "nvidia.com/gpu.deploy.operands=false" in result["nodes"][1]["detail"]
    assert statuses(succeeds("gpu_validate", check=True, **target))["gpu-2"] == "excluded"
    (warning,) = succeeds("gpu_validate", **target, expected_nodes=2, expected_gpus=2)["warnings"]
    assert "gpu-2" in warning


def test_the_probe_runs_wherever_a_well_behaved_gpu_pod_can(plain_cluster, passthrough):
    plain_cluster.reset([Node("gpu-1", gpu="passthrough")])
    not_default = {"env": [{"name": "NVIDIA_RUNTIME_SET_AS_DEFAULT", "value": "false"}]}
    succeeds("gpu_operator", **passthrough, values={"cdi": {"enabled": False}, "toolkit": not_default})
    target = {"kubeconfig": plain_cluster.kubeconfig}
    assert statuses(succeeds("gpu_validate", **target)) == {"gpu-1": "passed"}

    def limit(name, hard):
        quotas = "/api/v1/namespaces/default/resourcequotas"
        quota = plain_cluster.api.create(quotas, {"metadata": {"name": name}, "spec": {"hard": hard}})
        status = {"status": {"hard": hard, "used": dict.fromkeys(hard, "0")}}
        plain_cluster.api.patch(f"{quotas}/{quota['metadata']['name']}/status", status)

    limit("compute", {"requests.cpu": "4", "limits.memory": "8Gi"})
    assert statuses(succeeds("gpu_validate", **target, namespace="default")) == {"gpu-1": "passed"}

    limit("no-gpus", {"requests.nvidia.com/gpu": "0"})
    for check in (True, False):
        message = fails("gpu_validate", "precondition", check=check, **target, namespace="default", load_test=True)[
            "msg"
        ]
        assert ("exceeded quota: no-gpus" in message, "SYS_ADMIN" in message) == (True, False)
