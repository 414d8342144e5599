"""The role through a real ansible-playbook, with each link broken in turn."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.lab.kube.machine import Node
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.support import modules
from ansible_collections.gpuops.vsphere.tests.support.gpu_stack import occupy, offered
from ansible_collections.gpuops.vsphere.tests.support.playbooks import changed_tasks, run_playbook

NODES = [Node(name, gpu="vgpu", nics=("15b3:101d",)) for name in ("gpu-1", "gpu-2")]


def test_each_broken_link_fails_the_run_and_is_named(plain_cluster, vgpu, tmp_path):
    def play(*flags, succeeds, **item):
        plays = [{"hosts": "localhost", "gather_facts": False, "roles": ["gpuops.vsphere.gpu_operator"]}]
        declared = {**vgpu, "kubeconfig": str(plain_cluster.kubeconfig), "validation": {"expected_nodes": 2}, **item}
        plays[0]["vars"] = {"gpu_operator_clusters": [declared]}
        output = run_playbook(plays, tmp_path, {}, "--diff", "-vvv", *flags, succeeds=succeeds)
        assert "MARKER" not in output
        return output

    registries = plain_cluster.registries
    plain_cluster.reset(NODES)
    plain_cluster.registries, faults = registries, plain_cluster.faults
    faults.vectoradd_fails = {"gpu-2"}
    output = play(succeeds=False, network_operator={"rdma": True})
    assert "CUDA VectorAdd failed on 1 of 2 GPU nodes: gpu-2" in output
    assert "gpu-1 NVIDIA-L4-12C 1 passed" in output
    assert "gpu-2 NVIDIA-L4-12C 1 failed" in output
    assert offered(plain_cluster, "rdma/").keys() == {"gpu-1", "gpu-2"}
    names = [item["metadata"]["name"] for item in plain_cluster.api.items("/apis/apps/v1/daemonsets")]
    assert [name for name in names if "node-feature" in name] == ["network-operator-node-feature-discovery-worker"]

    faults.vectoradd_fails, faults.unlicensed = set(), {"gpu-1"}
    output = play(succeeds=False, validation={"license_timeout": 1})
    assert "The vGPU licence failed on 1 of 2 GPU nodes: gpu-1" in output

    faults.unlicensed = set()
    job = occupy(plain_cluster, "gpu-operator", "gpu-1", "nvidia.com/gpu")
    output = play(succeeds=True)
    assert ("Not tested: gpu-1 (every GPU is in use)" in output, changed_tasks(output)) == (True, 0)
    assert "deletionTimestamp" not in plain_cluster.api.get(job)["metadata"]

    faults.driver_fails = {"gpu-2"}
    eventually(lambda: "gpu-2" not in offered(plain_cluster))
    output = play(succeeds=False, timeout=2)
    assert "on gpu-2 is not ready (nvidia-driver-ctr: CrashLoopBackOff" in output
    assert "log: Could not resolve Linux kernel version" in output


def test_a_named_item_never_means_the_current_context(plain_cluster, passthrough, tmp_path):
    def play(name, succeeds, **site):
        plays = [{"hosts": "localhost", "gather_facts": False, "roles": ["gpuops.vsphere.gpu_operator"]}]
        variables = {"gpu_operator_clusters": [{"name": name, "state": "absent"}], **site}
        return run_playbook(
            plays, tmp_path, {"KUBECONFIG": str(plain_cluster.kubeconfig)}, variables=variables, succeeds=succeeds
        )

    modules.succeeds("gpu_operator", **passthrough, wait=False)
    plain_cluster.log.clear()
    assert "has no context 'scratch'" in play("scratch", succeeds=False)
    assert plain_cluster.log.requests == []

    created = [{"name": "edge", "platform": "vsphere", "kubeconfig_dest": str(plain_cluster.kubeconfig)}]
    output = play("edge", succeeds=True, tkg_gpu_cluster_clusters=created)
    assert f"edge ({plain_cluster.url}): release gpu-operator/gpu-operator: uninstall" in output
