from __future__ import annotations

from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.io import helm
from ansible_collections.gpuops.vsphere.tests.lab.kube.machine import Node
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.support.gpu_stack import (
    POLICY,
    converges,
    helm_json,
    offered,
    refuses,
    running_images,
)
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

MIRROR = "mirror.example.com/ai"
WHOLE_GPU = [Node("gpu-1", gpu="passthrough")]


def test_a_closed_network_with_a_registry_a_proxy_and_a_local_chart(plain_cluster, chart_repository):
    plain_cluster.reset(WHOLE_GPU)
    plain_cluster.faults.offline = plain_cluster.faults.packages_unreachable = True
    plain_cluster.registries = {"mirror.example.com": ("robot", "PULL-MARKER-41")}
    target = {"kubeconfig": plain_cluster.kubeconfig, "timeout": 120}
    done = converges(
        plain_cluster,
        "gpu_operator",
        **target,
        mode="passthrough",
        chart=chart_repository.archive("v25.3.4"),
        registry=f"https://{MIRROR}/",
        registry_username="robot",
        registry_password="PULL-MARKER-41",
        proxy={"https": "proxy.example.com:3128", "no_proxy": [".example.com"]},
    )
    assert (done["operator"]["registry"], done["first_install"]) == (MIRROR, True)
    assert succeeds("gpu_validate", **target, registry=MIRROR)["nodes"][0]["status"] == "passed"
    (probe,) = [write for write in plain_cluster.log.writes if write.method == "POST"]
    sources = {row["image"]: row["source"] for row in done["images"]}
    assert running_images(plain_cluster) <= sources.keys()
    assert sum(image in str(probe.body) for image in sources) == 1
    assert {source.split("/")[0] for source in sources.values()} == {"nvcr.io", "registry.k8s.io"}
    assert all(image == f"{MIRROR}/{source.partition('/')[2]}" for image, source in sources.items())

    # The newer chart keeps its validator elsewhere, and has no init container.
    newer = succeeds("gpu_operator", **target, chart=chart_repository.archive("v26.7.0"), allow_driver_restart=True)
    eventually(lambda: running_images(plain_cluster) <= {row["image"] for row in newer["images"]})
    values = helm_json(plain_cluster, "get", "values", "gpu-operator", "-n", "gpu-operator")
    assert (values["validator"]["repository"], "initContainer" in values["operator"]) == (f"{MIRROR}/nvidia", False)


def test_mig_and_time_slicing(plain_cluster, passthrough):
    plain_cluster.reset([Node("a100", gpu="passthrough", product="NVIDIA-A100-PCIE-40GB"), *WHOLE_GPU])
    converges(plain_cluster, "gpu_operator", **passthrough, mig={"layout": "1G.5gb"})
    eventually(lambda: offered(plain_cluster) == {"a100": {"nvidia.com/gpu": "7"}, "gpu-1": {"nvidia.com/gpu": "1"}})

    assert "gpu-1 (NVIDIA-L4)" in refuses(
        plain_cluster, "gpu_operator", "precondition", **passthrough, mig={"layout": "1g.5gb", "nodes": "gpu-1"}
    )
    halves = {**passthrough, "mig": {"layout": "all-3g.20gb"}}
    assert "allow_driver_restart" in refuses(plain_cluster, "gpu_operator", "precondition", **halves)
    wrong = fails("gpu_operator", "task_failed", **passthrough, mig={"layout": "9g.1gb"}, allow_driver_restart=True)
    assert ("failed on a100" in wrong["msg"], wrong["changed"]) == (True, True)
    succeeds("gpu_operator", **halves, allow_driver_restart=True)

    for replicas in (4, 3, 1):
        succeeds("gpu_operator", **halves, time_slicing={"replicas": replicas})
        shares = {"a100": {"nvidia.com/gpu": str(2 * replicas)}, "gpu-1": {"nvidia.com/gpu": str(replicas)}}
        eventually(lambda shares=shares: offered(plain_cluster) == shares)


def test_an_interrupted_release_is_recovered(plain_cluster, passthrough, either_helm):
    plain_cluster.reset(WHOLE_GPU)
    succeeds("gpu_operator", **passthrough, values={"dcgmExporter": {"enabled": False}})
    allowed = {**passthrough, "allow_driver_restart": True, "wait": False}
    plain_cluster.leave_release("pending-install", age_seconds=5)
    assert "take_over" in fails("gpu_operator", "precondition", **allowed)["msg"]
    assert "allow_driver_restart" in fails("gpu_operator", "precondition", **passthrough, take_over=True)["msg"]
    assert "(pending-install)" in succeeds("gpu_operator", **allowed, take_over=True)["changes"][0]
    for status in ("pending-upgrade", "uninstalling"):
        plain_cluster.leave_release(status)
        assert f"({status})" in succeeds("gpu_operator", **allowed)["changes"][0]
    assert [item["status"] for item in helm_json(plain_cluster, "list", "-A")] == ["deployed"]
    assert plain_cluster.api.get(POLICY)["spec"]["dcgmExporter"]["enabled"] is False


def test_faults_that_helm_passes_over_or_does_not_explain(plain_cluster, passthrough, either_helm, monkeypatch):
    monkeypatch.setattr(helm, "PAUSES_SECONDS", (0,))
    plain_cluster.fail_requests("PUT", "/secrets/sh.helm.release", status=503)
    succeeds("gpu_operator", **passthrough, wait=False)
    assert [(item["status"], item["revision"]) for item in helm_json(plain_cluster, "list", "-A")] == [
        ("deployed", "2")
    ]

    absent = {"kubeconfig": plain_cluster.kubeconfig, "state": "absent"}
    plain_cluster.fail_requests("DELETE", "/deployments/gpu-operator$", status=403, times=3)
    result = fails("gpu_operator", "task_failed", **absent)
    assert (result["changed"], "may delete" in result["msg"]) == (True, True)
    succeeds("gpu_operator", **absent, take_over=True)
    assert plain_cluster.api.items("/apis/apps/v1/namespaces/gpu-operator/deployments") == []


def test_an_unlicensed_vgpu_fails_until_the_token_is_rotated(plain_cluster, vgpu):
    plain_cluster.reset([Node("gpu-1", gpu="vgpu", host_driver="580.65.05"), Node("whole", gpu="passthrough")])
    plain_cluster.faults.rejected_tokens = {vgpu["license_token"]}
    succeeds("gpu_operator", **vgpu)
    target = {"kubeconfig": plain_cluster.kubeconfig, "expected_nodes": 2}
    result = fails("gpu_validate", "task_failed", **target, license_timeout=1)
    assert "The vGPU licence failed on 1 of 2 GPU nodes: gpu-1 (vGPU licence unlicensed" in result["msg"]
    assert [(row["status"], row["license"]) for row in result["nodes"]] == [
        ("failed", "unlicensed"),
        ("passed", "not_needed"),
    ]
    assert len({request.path for request in plain_cluster.log.requests if request.path.endswith("/exec")}) == 1

    newer = {**vgpu, "driver": {"version": "595.58.03"}, "allow_driver_restart": True}
    plain_cluster.log.clear()
    assert "the host of gpu-1 (580.65.05)" in fails("gpu_operator", "precondition", **newer)["msg"]
    assert plain_cluster.log.writes == []

    plain_cluster.faults.licence_delay = 2
    succeeds("gpu_operator", **{**vgpu, "license_token": "FRESH"}, allow_driver_restart=True)
    plain_cluster.fail_requests("GET", "/exec$", status=401)
    with_token = {"host": plain_cluster.url, "api_key": plain_cluster.token, "ca_cert": plain_cluster.ca_path}
    assert "refused" in fails("gpu_validate", "authentication", **with_token)["msg"]
    assert succeeds("gpu_validate", **with_token)["nodes"][0]["license"] == "licensed"

    plain_cluster.fail_requests("GET", "/exec$", status=403)
    assert "pods/exec" in fails("gpu_validate", "permission", **target)["msg"]
    plain_cluster.fail_requests("GET", "/exec$", status=500, times=None)
    assert "licence unknown" in fails("gpu_validate", "task_failed", **target, license_timeout=1)["msg"]
    assert succeeds("gpu_validate", **target, check_license=False)["nodes"][0]["license"] is None


def test_a_guest_from_a_newer_branch_is_refused_before_its_cluster_exists(supervisor, chart_repository):
    options = {
        "supervisor": {"cluster": "GPU Cluster", "namespace": "ml", "workload_cluster": "planned"},
        "chart_repository": chart_repository.url,
        "mode": "vgpu",
        "license_token": "LICENCE-MARKER-97",
    }
    for version, kinds in (("580.95.05", ["cluster"]), ("595.58.03", ["cluster", "host_driver"])):
        driver = {"repository": "registry.example.com/nvidia", "version": version}
        unmet = succeeds("gpu_operator", check=True, **options, driver=driver)["unmet"]
        assert [item["kind"] for item in unmet] == kinds
    assert "esx01.example.com (580." in unmet[1]["message"]


def test_an_install_from_plain_manifests_is_validated_and_not_overwritten(plain_cluster, passthrough):
    plain_cluster.reset(WHOLE_GPU)
    plain_cluster.install_legacy_operator()
    target = {"kubeconfig": plain_cluster.kubeconfig, "timeout": 90}
    (node,) = succeeds("gpu_validate", **target, cuda_version="11.2")["nodes"]
    assert (node["status"], node["driver_version"]) == ("passed", "460.32.03")
    for check in (True, False):
        assert "needs driver 525" in fails("gpu_validate", "task_failed", check=check, **target, cuda_version=12)["msg"]
    assert "gpu-operator-resources" in refuses(plain_cluster, "gpu_operator", "precondition", **passthrough)

    plain_cluster.faults.driver_fails = {"gpu-1"}
    eventually(lambda: not offered(plain_cluster))
    message = fails("gpu_validate", "timeout", **{**target, "timeout": 1})["msg"]
    assert "on gpu-1 is not ready (nvidia-driver-ctr: CrashLoopBackOff" in message
    assert "log: Could not resolve Linux kernel version" in message


def test_the_load_test(plain_cluster, vgpu):
    succeeds("gpu_operator", **vgpu)
    loaded = {"kubeconfig": plain_cluster.kubeconfig, "load_test": True, "expected_nodes": 2}
    assert "SYS_ADMIN" in refuses(plain_cluster, "gpu_validate", "precondition", **loaded, namespace="default")
    plain_cluster.faults.load_fails = {"gpu-2"}
    result = fails("gpu_validate", "task_failed", **loaded)
    assert "Load test failed on 1 of 2 GPU nodes: gpu-2" in result["msg"]
    assert "log: cuLaunchKernel failed" in result["msg"]
    assert result["nodes"][0]["detail"] == "CUDA VectorAdd passed; load test passed"
    assert plain_cluster.api.items("/api/v1/pods", labels="gpuops.vsphere/probe") == []


def test_an_old_chart_behind_a_registry_login_can_be_removed(plain_cluster, passthrough):
    plain_cluster.registries = {"mirror.example.com": ("robot", "word")}
    login = {"registry": MIRROR, "registry_username": "robot", "registry_password": "word"}
    succeeds("gpu_operator", **passthrough, **login, chart_version="v25.3.4", wait=False)
    removed = succeeds("gpu_operator", kubeconfig=plain_cluster.kubeconfig, state="absent", timeout=10)
    assert "without its hooks" in removed["changes"][0]
    assert helm_json(plain_cluster, "list", "-A") == []


def test_dra_installs_and_validation_says_that_it_cannot_test_it(plain_cluster, passthrough, either_helm):
    values = {"gpuCluster": {"deployCR": True}, "clusterPolicy": {"deployCR": False}}
    assert converges(plain_cluster, "gpu_operator", **passthrough, values=values)["operator"]["ready"]
    message = refuses(plain_cluster, "gpu_validate", "unsupported", kubeconfig=plain_cluster.kubeconfig)
    assert "Dynamic Resource Allocation" in message
