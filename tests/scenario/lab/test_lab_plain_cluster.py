"""The kubelet and operator stand-ins, driven by real Helm."""

from __future__ import annotations

import json
import os
import subprocess

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.kube.api import ApiError
from ansible_collections.gpuops.vsphere.tests.lab.kube.charts import VERSIONS, ChartRepository
from ansible_collections.gpuops.vsphere.tests.lab.kube.machine import Node
from ansible_collections.gpuops.vsphere.tests.lab.kube.objects import dig, encode, has_condition, manifest, name_of
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually

POLICY = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"
PODS = "/api/v1/namespaces/gpu-operator/pods"
VGPU_DRIVER = "driver.repository=registry.example.com/nvidia"
PRIVILEGED = {"pod-security.kubernetes.io/enforce": "privileged"}


@pytest.fixture
def install(plain_cluster, chart_repository, tmp_path):
    def run(*values, version="v26.7.0", helm="helm", charts=chart_repository):
        plain_cluster.api.apply(manifest("v1", "Namespace", "gpu-operator", labels=PRIVILEGED))
        command = [helm, "upgrade", "--install", "gpu-operator", "gpu-operator", "--namespace", "gpu-operator"]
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
