"""The kubelet and operator stand-ins, driven by real Helm."""

from __future__ import annotations

import json
import os
import re
import subprocess

import pytest
from kubernetes import client, config
from kubernetes.stream import stream

from ansible_collections.gpuops.vsphere.tests.lab.kube.api import ApiError
from ansible_collections.gpuops.vsphere.tests.lab.kube.charts import VERSIONS, ChartRepository
from ansible_collections.gpuops.vsphere.tests.lab.kube.machine import Node
from ansible_collections.gpuops.vsphere.tests.lab.kube.objects import (
    dig,
    encode,
    has_condition,
    manifest,
    name_of,
    path_of,
)
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually

POLICY = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"
PODS = "/api/v1/namespaces/gpu-operator/pods"
VGPU_DRIVER = "driver.repository=registry.example.com/nvidia"
PRIVILEGED = {"pod-security.kubernetes.io/enforce": "privileged"}


@pytest.fixture
def install(plain_cluster, chart_repository, tmp_path):
    def run(*values, version="v26.7.0", helm="helm", charts=chart_repository, chart="gpu-operator", flags=()):
        plain_cluster.api.apply(manifest("v1", "Namespace", "gpu-operator", labels=PRIVILEGED))
        command = [helm, "upgrade", "--install", chart, chart, "--namespace", "gpu-operator", *flags]
        command += ["--repo", charts.url, "--version", version, *(f"--set={value}" for value in values)]
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "KUBECONFIG": plain_cluster.kubeconfig}
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    return run


def offered(cluster):
    counts = {name_of(n): n["status"]["allocatable"].get("nvidia.com/gpu") for n in cluster.api.items("/api/v1/nodes")}
    return {name: int(count) for name, count in counts.items() if count not in (None, "0")}


def policy_state(cluster):
    status = dig(cluster.api.get(POLICY), "status", default={})
    return [(status["state"], it["reason"]) for it in status.get("conditions", []) if it["status"] == "True"]


def waiting_reasons(cluster, labels):
    statuses = [it for pod in cluster.api.items(PODS, labels) for it in pod["status"].get("containerStatuses", [])]
    return sorted(dig(status, "state", "waiting", "reason", default="") for status in statuses)


def events(cluster):
    return " ".join(event.get("message", "") for event in cluster.api.items("/api/v1/events"))


def probe(cluster, name, node, gpus=1, user=1000):
    container = {
        "name": "probe",
        "image": "nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0-ubuntu22.04",
        "resources": {"limits": {"nvidia.com/gpu": gpus}},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    security = {"runAsNonRoot": True, "runAsUser": user, "seccompProfile": {"type": "RuntimeDefault"}}
    spec = {"nodeName": node, "restartPolicy": "Never", "containers": [container], "securityContext": security}
    cluster.api.add(manifest("v1", "Pod", name, "default", spec=spec))
    path = f"/api/v1/namespaces/default/pods/{name}"
    eventually(lambda: {"startTime", "reason"} & set(cluster.api.get(path)["status"]))
    return cluster.api.get(path)["status"], lambda: cluster.api.text(f"{path}/log")


def test_vectoradd_passes_only_on_a_working_gpu(plain_cluster, install):
    assert probe(plain_cluster, "early", "gpu-1")[0]["reason"] == "OutOfnvidia.com/gpu"
    assert install(VGPU_DRIVER).returncode == 0
    eventually(lambda: offered(plain_cluster) == {"gpu-1": 1, "gpu-2": 1})
    eventually(lambda: policy_state(plain_cluster) == [("ready", "Reconciled")])
    plain_cluster.faults.vectoradd_fails = {"gpu-2"}

    for name, node, gpus, phase in [
        ("a", "gpu-1", 1, "Succeeded"),
        ("b", "gpu-2", 1, "Failed"),
        ("c", "gpu-1", 0, "Failed"),
    ]:
        status, log = probe(plain_cluster, name, node, gpus)
        assert (status["phase"], "Test PASSED" in log()) == (phase, phase == "Succeeded")
    assert "CreateContainerConfigError" in json.dumps(probe(plain_cluster, "root", "gpu-1", user=None)[0])
    assert {write.agent.split("/")[0].lower() for write in plain_cluster.log.writes} == {"helm"}


def test_public_driver_serves_passthrough_on_ubuntu_and_nothing_else(plain_cluster, install):
    nodes = [
        Node("whole", gpu="passthrough", gpus=2),
        Node("vgpu", gpu="vgpu"),
        Node("photon", gpu="passthrough", os="photon"),
        Node("tainted", gpu="passthrough", taints=[{"key": "team", "effect": "NoSchedule"}]),
    ]
    plain_cluster.reset(nodes)
    install()
    expected = ["", "CrashLoopBackOff", "ImagePullBackOff"]
    eventually(lambda: waiting_reasons(plain_cluster, "app=nvidia-driver-daemonset") == expected)
    eventually(lambda: offered(plain_cluster) == {"whole": 2})
    assert policy_state(plain_cluster) == [("notReady", "OperandNotReady")]


def test_policy_is_ready_without_gpu_nodes(plain_cluster, install):
    plain_cluster.reset([Node("cpu-1")])
    install()
    eventually(lambda: policy_state(plain_cluster) == [("ready", "NoGPUNodes")])
    assert offered(plain_cluster) == {}


def test_driver_waits_for_its_licence_and_pull_secret(plain_cluster, install):
    plain_cluster.registries = {"registry.example.com": ("robot", "right")}
    install(VGPU_DRIVER, "driver.licensingConfig.secretName=licence", "driver.imagePullSecrets={pull}")

    def secret(name, kind, data):
        encoded = {key: encode(value) for key, value in data.items()}
        plain_cluster.api.apply(manifest("v1", "Secret", name, "gpu-operator", type=kind, data=encoded))

    def pull_secret(password):
        config = {"auths": {"registry.example.com": {"auth": encode(f"robot:{password}")}}}
        secret("pull", "kubernetes.io/dockerconfigjson", {".dockerconfigjson": json.dumps(config)})

    eventually(lambda: 'secret "licence" not found' in events(plain_cluster))
    secret("licence", "Opaque", {"client_configuration_token.tok": "token"})
    eventually(lambda: "non-existent secret key: gridd.conf" in events(plain_cluster))
    secret("licence", "Opaque", {"client_configuration_token.tok": "token", "gridd.conf": ""})
    eventually(lambda: "unable to retrieve some image pull secrets (pull)" in events(plain_cluster))
    pull_secret("wrong")
    eventually(lambda: "failed to authorize with registry.example.com" in events(plain_cluster))
    assert offered(plain_cluster) == {}
    pull_secret("right")
    eventually(lambda: len(offered(plain_cluster)) == 2)


def test_faults_take_hold_and_let_go(plain_cluster, install):
    plain_cluster.faults.helm_fails = True
    assert "the cluster is frozen" in install(VGPU_DRIVER).stderr
    plain_cluster.faults.helm_fails = False
    assert install(VGPU_DRIVER).returncode == 0
    eventually(lambda: len(offered(plain_cluster)) == 2)
    plain_cluster.faults.driver_fails.add("gpu-1")
    eventually(lambda: offered(plain_cluster) == {"gpu-2": 1})
    plain_cluster.faults.driver_fails.clear()
    eventually(lambda: len(offered(plain_cluster)) == 2)
    plain_cluster.faults.unpullable = {"cuda-sample"}
    assert "ImagePullBackOff" in json.dumps(probe(plain_cluster, "a", "gpu-1")[0])
    plain_cluster.faults.never_start = {"cuda-sample"}
    status, log = probe(plain_cluster, "b", "gpu-2")
    assert "ContainerCreating" in json.dumps(status)
    with pytest.raises(ApiError, match="waiting to start"):
        log()


def test_new_driver_version_replaces_the_driver_pods(plain_cluster, install):
    def versions():
        nodes = plain_cluster.api.items("/api/v1/nodes", "nvidia.com/gpu.present")
        return [dig(node, "metadata", "labels", "nvidia.com/cuda.driver-version.full") for node in nodes]

    install(VGPU_DRIVER)
    eventually(lambda: versions() == ["595.91.07"] * 2)
    assert install(VGPU_DRIVER, "driver.version=550.54.14").returncode == 0
    eventually(lambda: versions() == ["550.54.14"] * 2)


def test_job_completes_and_reset_removes_it(plain_cluster):
    plain_cluster.api.add(manifest("v1", "Namespace", "jobs", labels=PRIVILEGED))
    plain_cluster.faults.never_start = {"stuck"}
    for name in ("quick", "stuck"):
        pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": name}]}
        plain_cluster.api.add(manifest("batch/v1", "Job", name, "jobs", spec={"template": {"spec": pod}}))
    jobs = "/apis/batch/v1/jobs"
    eventually(lambda: [has_condition(job, "Complete") for job in plain_cluster.api.items(jobs)] == [True, False])
    plain_cluster.reset()
    assert plain_cluster.api.items(jobs) + plain_cluster.api.items("/api/v1/pods") == []


def test_pod_security_is_restricted_by_default(plain_cluster):
    with pytest.raises(ApiError, match=r"violates PodSecurity .*restricted"):
        plain_cluster.api.add(manifest("v1", "Pod", "a", "default", spec={"containers": [{"name": "a", "image": "a"}]}))


def test_old_chart_refuses_the_secret_name_under_helm_4(install):
    result = install("driver.licensingConfig.secretName=licence", version="v25.3.4")
    assert result.returncode != 0
    assert "secretName" in result.stderr


@pytest.mark.skipif("GPUOPS_HELM3" not in os.environ, reason="GPUOPS_HELM3 does not name a Helm 3 program")
def test_old_chart_drops_the_secret_name_under_helm_3(plain_cluster, install):
    result = install("driver.licensingConfig.secretName=licence", version="v25.3.4", helm=os.environ["GPUOPS_HELM3"])
    assert result.returncode == 0, result.stderr
    assert plain_cluster.api.get(POLICY)["spec"]["driver"]["licensingConfig"] == {
        "configMapName": "",
        "nlsEnabled": True,
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_chart_works_with_the_vendors_crd_and_defaults(plain_cluster, install, upstream, version):
    with ChartRepository(upstream) as charts:
        result = install(VGPU_DRIVER, version=version, charts=charts)
    assert result.returncode == 0, result.stderr
    eventually(lambda: policy_state(plain_cluster) == [("ready", "Reconciled")])
    assert "upgradePolicy" in plain_cluster.api.get(POLICY)["spec"]["driver"]


def nvidia_smi(cluster, node, command=("nvidia-smi", "-q")):
    pods = cluster.api.items("/api/v1/pods", "app=nvidia-driver-daemonset")
    pod = next(pod["metadata"] for pod in pods if pod["spec"]["nodeName"] == node)
    with config.new_client_from_config(cluster.kubeconfig) as connection:
        run = client.CoreV1Api(connection).connect_get_namespaced_pod_exec
        options = {"container": "nvidia-driver-ctr", "command": list(command), "stdout": True, "stderr": True}
        return stream(run, pod["name"], pod["namespace"], **options)


def licence(cluster, node):
    return re.findall(r"^ {8}License Status {20}: (\w+)", nvidia_smi(cluster, node), re.MULTILINE)


def node_of(cluster, name):
    node = cluster.api.get(f"/api/v1/nodes/{name}")
    devices = {key: int(count) for key, count in node["status"]["allocatable"].items() if "/" in key and count != "0"}
    return {**node["metadata"]["labels"], "devices": devices}


def test_licence_follows_the_token_that_the_driver_started_with(plain_cluster, install):
    def token(text):
        data = {"gridd.conf": "", "client_configuration_token.tok": encode(text)}
        plain_cluster.api.apply(manifest("v1", "Secret", "licence", "gpu-operator", data=data))

    old_host = Node("old-host", gpu="vgpu", host_driver="570.133.10")
    plain_cluster.reset([Node("vgpu", gpu="vgpu"), Node("whole", gpu="passthrough"), old_host])
    install(VGPU_DRIVER, version="v25.3.4")
    eventually(lambda: offered(plain_cluster) == {"vgpu": 1, "whole": 1})
    assert waiting_reasons(plain_cluster, "app=nvidia-driver-daemonset") == ["", "", "CrashLoopBackOff"]
    eventually(lambda: node_of(plain_cluster, "vgpu").get("nvidia.com/vgpu.host-driver-version") == "595.58.02")
    assert (licence(plain_cluster, "vgpu"), licence(plain_cluster, "whole")) == (["Unlicensed"], [])
    assert "not found" in nvidia_smi(plain_cluster, "vgpu", ["sh"])

    plain_cluster.remove_node("old-host")
    token("first")
    upgrade = install(VGPU_DRIVER, "driver.licensingConfig.secretName=licence", flags=["--disable-openapi-validation"])
    assert upgrade.returncode == 0, upgrade.stderr
    eventually(lambda: node_of(plain_cluster, "vgpu").get("nvidia.com/cuda.driver.major") == "595")
    assert licence(plain_cluster, "vgpu") == ["Licensed"]
    plain_cluster.faults.rejected_tokens = {"first"}
    token("second")
    assert licence(plain_cluster, "vgpu") == ["Unlicensed"]


def test_mig_and_time_slicing_change_what_a_node_offers(plain_cluster, install):
    def divide(layout, state):
        plain_cluster.api.patch("/api/v1/nodes/a100", {"metadata": {"labels": {"nvidia.com/mig.config": layout}}})
        eventually(lambda: node_of(plain_cluster, "a100").get("nvidia.com/mig.config.state") == state)

    def share(replicas):
        slicing = {"resources": [{"name": "nvidia.com/gpu", "replicas": replicas}]}
        data = {"any": json.dumps({"version": "v1", "sharing": {"timeSlicing": slicing}})}
        plain_cluster.api.apply(manifest("v1", "ConfigMap", "slices", "gpu-operator", data=data))

    plain_cluster.reset([Node("a100", "passthrough", product="NVIDIA-A100-PCIE-40GB"), Node("l4", "passthrough")])
    install("mig.strategy=mixed", "devicePlugin.config.name=slices", "devicePlugin.config.default=any")
    share(4)
    eventually(lambda: offered(plain_cluster) == {"a100": 4, "l4": 4})
    share(2)
    divide("all-7g.80gb", "failed")
    divide("all-balanced", "success")
    slices = {"nvidia.com/mig-1g.5gb": 2, "nvidia.com/mig-2g.10gb": 1, "nvidia.com/mig-3g.20gb": 1}
    eventually(lambda: node_of(plain_cluster, "a100")["devices"] == slices)
    assert offered(plain_cluster) == {"l4": 4}
    plain_cluster.api.text(f"{PODS}?labelSelector=app%3Dnvidia-device-plugin-daemonset", "DELETE")
    eventually(lambda: offered(plain_cluster) == {"l4": 2})


def test_interrupted_release_blocks_helm(plain_cluster, install):
    install()
    plain_cluster.leave_release("pending-upgrade")
    assert "another operation" in install().stderr


def test_legacy_operator_runs_cuda_11_only_and_the_load_needs_sys_admin(plain_cluster):
    def load(name, capabilities):
        container = {
            "name": "load",
            "image": "nvidia/samples:dcgmproftester-2.0.10-cuda11.0-ubuntu18.04",
            "resources": {"limits": {"nvidia.com/gpu": 1}},
            "securityContext": {"capabilities": {"add": capabilities}},
        }
        spec = {"nodeName": "whole", "restartPolicy": "Never", "containers": [container]}
        path = path_of(plain_cluster.api.add(manifest("v1", "Pod", name, "default", spec=spec)))
        return eventually(lambda: {plain_cluster.api.get(path)["status"]["phase"]} - {"Pending"}).pop()

    plain_cluster.reset([Node("whole", gpu="passthrough")])
    plain_cluster.install_legacy_operator()
    eventually(lambda: offered(plain_cluster) and "nvidia.com/cuda.driver.major" in node_of(plain_cluster, "whole"))
    eventually(lambda: plain_cluster.api.get(POLICY)["status"] == {"state": "ready"})
    assert "driver version is insufficient" in probe(plain_cluster, "new", "whole")[1]()
    assert (load("plain", []), load("admin", ["SYS_ADMIN"])) == ("Failed", "Succeeded")


def test_rdma_is_offered_only_by_a_matching_nic(plain_cluster, install):
    plain_cluster.reset([Node("cx6", nics=("15b3:101b",)), Node("cx5", nics=("15b3:1017",)), Node("none")])
    result = install(chart="network-operator", version="26.4.1")
    assert result.returncode == 0, result.stderr
    entry = {"resourceName": "shared", "rdmaHcaMax": 63, "selectors": {"vendors": ["15b3"], "deviceIDs": ["101b"]}}
    image = {"repository": "nvcr.io/nvidia/mellanox", "image": "any", "version": "1"}
    spec = {"ofedDriver": image, "rdmaSharedDevicePlugin": {**image, "config": json.dumps({"configList": [entry]})}}
    policy = manifest("mellanox.com/v1alpha1", "NicClusterPolicy", "nic-cluster-policy", spec=spec)
    plain_cluster.api.add(policy)
    eventually(lambda: node_of(plain_cluster, "cx6")["devices"] == {"rdma/shared": 63})
    eventually(lambda: plain_cluster.api.get(path_of(policy))["status"]["state"] == "ready")
    assert [node_of(plain_cluster, name)["devices"] for name in ("cx5", "none")] == [{}, {}]
