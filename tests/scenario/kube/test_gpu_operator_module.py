from __future__ import annotations

import base64
import json
import select
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.kube.machine import Node
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

POLICY = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"
NAMESPACE = "/api/v1/namespaces/gpu-operator"
WHOLE_GPU = [Node("cpu-1"), Node("gpu-1", gpu="passthrough")]


def driver_of(cluster):
    return cluster.api.get(POLICY)["spec"]["driver"]


def secret_of(cluster, name):
    data = cluster.api.get(f"{NAMESPACE}/secrets/{name}")["data"]
    return {key: base64.b64decode(value).decode() for key, value in data.items()}


def offered_gpus(cluster):
    nodes = cluster.api.items("/api/v1/nodes")
    return sum(int(node["status"]["allocatable"].get("nvidia.com/gpu", 0)) for node in nodes)


def test_vgpu_from_check_mode_to_removal(plain_cluster, chart_repository, vgpu, either_helm, home, temporary_folder):
    planned = succeeds("gpu_operator", check=True, **vgpu)
    assert planned["changed"]
    assert plain_cluster.log.writes == []

    done = succeeds("gpu_operator", **vgpu)
    assert (done["changes"], done["diff"]) == (planned["changes"], planned["diff"])
    assert done["operator"] == {**planned["operator"], "ready": True}
    assert (done["operator"]["chart_version"], done["operator"]["mode"]) == ("v26.7.0", "vgpu")
    assert offered_gpus(plain_cluster) == 2
    driver = driver_of(plain_cluster)
    licence = secret_of(plain_cluster, driver["licensingConfig"]["secretName"])
    assert licence == {"gridd.conf": "FeatureType=1\n", "client_configuration_token.tok": "LICENCE-MARKER-97"}
    login = json.loads(secret_of(plain_cluster, driver["imagePullSecrets"][0])[".dockerconfigjson"])
    assert login["auths"]["registry.example.com"]["password"] == "PULL-MARKER-41"

    plain_cluster.log.clear()
    chart_repository.requests.clear()
    as_read_from_a_file = {**vgpu, "license_token": vgpu["license_token"] + "\n"}
    for options in (as_read_from_a_file, {key: vgpu[key] for key in ("kubeconfig", "chart_repository")}):
        again = succeeds("gpu_operator", **options)
        assert (again["changed"], again["operator"], again.keys()) == (False, done["operator"], done.keys())
    assert (plain_cluster.log.writes, chart_repository.requests) == ([], [])

    removal = {**vgpu, "state": "absent"}
    planned = succeeds("gpu_operator", check=True, **removal)
    assert plain_cluster.log.writes == []
    assert succeeds("gpu_operator", **removal)["changes"] == planned["changes"]
    assert plain_cluster.api.get(POLICY) is None
    assert plain_cluster.api.items(f"{NAMESPACE}/secrets") == []
    assert not succeeds("gpu_operator", **removal)["changed"]
    assert list(home.iterdir()) == list(temporary_folder.iterdir()) == []


def test_what_restarts_drivers_needs_permission_and_the_rest_does_not(plain_cluster, vgpu):
    succeeds("gpu_operator", **vgpu)
    before = driver_of(plain_cluster)
    plain_cluster.log.clear()
    for change, cause in (
        ({"license_token": "ANOTHER-TOKEN"}, "driver.licensingConfig.secretName"),
        ({"driver": {"version": "580.105.08"}}, "driver.version"),
        ({"chart_version": "25.3.4", "allow_downgrade": True}, "chart v26.7.0 -> v25.3.4"),
    ):
        message = fails("gpu_operator", "precondition", **{**vgpu, **change})["msg"]
        assert cause in message
        assert "allow_driver_restart" in message
    assert plain_cluster.log.writes == []

    rotated = succeeds("gpu_operator", **{**vgpu, "registry_password": "NEW-PASSWORD", "wait": False})
    assert rotated["changes"] == [
        "Secret gpu-operator/gpu-operator-registry: update the login for registry.example.com"
    ]
    assert "NEW-PASSWORD" in secret_of(plain_cluster, "gpu-operator-registry")[".dockerconfigjson"]

    succeeds("gpu_operator", **vgpu, values={"dcgmExporter": {"enabled": False}})
    assert driver_of(plain_cluster) == before

    succeeds("gpu_operator", **{**vgpu, "license_token": "ANOTHER-TOKEN"}, allow_driver_restart=True)
    name = driver_of(plain_cluster)["licensingConfig"]["secretName"]
    assert secret_of(plain_cluster, name)["client_configuration_token.tok"] == "ANOTHER-TOKEN"
    assert plain_cluster.api.get(POLICY)["spec"]["dcgmExporter"]["enabled"] is False


def test_an_old_chart_gets_a_config_map_and_keeps_its_version(plain_cluster, vgpu):
    succeeds("gpu_operator", **vgpu, chart_version="v25.3.4")
    name = driver_of(plain_cluster)["licensingConfig"]["configMapName"]
    stored = plain_cluster.api.get(f"{NAMESPACE}/configmaps/{name}")["data"]
    assert stored["client_configuration_token.tok"] == "LICENCE-MARKER-97"
    assert offered_gpus(plain_cluster) == 2
    changed = succeeds("gpu_operator", **vgpu, values={"dcgmExporter": {"enabled": False}})
    assert changed["operator"]["chart_version"] == "v25.3.4"


def test_takes_over_a_release_made_by_hand_and_keeps_its_driver(plain_cluster, chart_repository, passthrough, home):
    plain_cluster.reset(WHOLE_GPU)
    labels = {"pod-security.kubernetes.io/enforce": "privileged"}
    plain_cluster.api.create("/api/v1/namespaces", {"metadata": {"name": "nvidia", "labels": labels}})
    install = ["helm", "install", "mine", chart_repository.archive("v25.3.4"), "--set", "dcgmExporter.enabled=false"]
    subprocess.run(
        [*install, "-n", "nvidia", "--kubeconfig", plain_cluster.kubeconfig], check=True, capture_output=True
    )

    found = succeeds("gpu_operator", **passthrough)
    assert (found["changed"], found["operator"]["release"], found["operator"]["namespace"]) == (False, "mine", "nvidia")
    assert "namespace nvidia" in fails("gpu_operator", "precondition", **passthrough, namespace="gpu-operator")["msg"]

    local = {"kubeconfig": plain_cluster.kubeconfig, "chart": chart_repository.archive("v26.7.0"), "timeout": 90}
    assert succeeds("gpu_operator", **local, allow_driver_restart=True)["operator"]["chart_version"] == "v26.7.0"
    assert driver_of(plain_cluster)["version"] == "580.82.07"
    assert plain_cluster.api.get(POLICY)["spec"]["dcgmExporter"]["enabled"] is False


def test_a_driver_that_never_ran_is_named_and_can_be_fixed_without_permission(plain_cluster, vgpu):
    plain_cluster.faults.unpullable = {"vgpu-guest-drivr"}
    typo = {**vgpu, "driver": {**vgpu["driver"], "image": "vgpu-guest-drivr"}}
    assert not succeeds("gpu_operator", **typo, wait=False)["operator"]["ready"]
    eventually(lambda: "ImagePullBackOff" in json.dumps(plain_cluster.api.items(f"{NAMESPACE}/pods")))
    result = fails("gpu_operator", "timeout", **{**typo, "timeout": 1})
    assert "nvidia-driver-daemonset" in result["msg"]
    assert "ImagePullBackOff" in result["msg"]
    succeeds("gpu_operator", **vgpu)
    assert offered_gpus(plain_cluster) == 2


def test_a_failed_release_is_tried_again(plain_cluster, passthrough, either_helm):
    plain_cluster.reset(WHOLE_GPU)
    plain_cluster.faults.helm_fails = True
    result = fails("gpu_operator", "task_failed", **passthrough)
    assert result["changes"] == ["namespace gpu-operator: create, with privileged pods allowed"]
    plain_cluster.faults.helm_fails = False
    succeeds("gpu_operator", **passthrough)
    assert offered_gpus(plain_cluster) == 1

    newer = {**passthrough, "driver": {"version": "595.99.01"}}
    plain_cluster.faults.helm_fails = True
    assert fails("gpu_operator", "task_failed", **newer, allow_driver_restart=True)["changed"]
    plain_cluster.faults.helm_fails = False
    fails("gpu_operator", "precondition", **newer)
    assert "retry after a failed Helm run" in succeeds("gpu_operator", **newer, allow_driver_restart=True)["changes"][0]
    assert driver_of(plain_cluster)["version"] == "595.99.01"


def test_a_chart_that_renders_a_null_installs(plain_cluster, chart_repository, tmp_path, either_helm):
    """NVIDIA's v25.3.4 does, in spec.validator.plugin."""
    subprocess.run(["tar", "-xzf", chart_repository.archive(), "-C", tmp_path], check=True)
    templates = (tmp_path / "gpu-operator" / "templates").iterdir()
    (template,) = [path for path in templates if "kind: ClusterPolicy" in path.read_text()]
    template.write_text(template.read_text().replace('"cdi" $values.cdi', '"cdi" nil'))
    succeeds(
        "gpu_operator",
        kubeconfig=plain_cluster.kubeconfig,
        chart=tmp_path / "gpu-operator",
        mode="passthrough",
        wait=False,
    )
    assert "cdi" not in plain_cluster.api.get(POLICY)["spec"]


def test_a_lost_reply_is_read_again_and_not_resent(plain_cluster, vgpu):
    plain_cluster.drop_replies("POST", "/namespaces$")
    assert len(succeeds("gpu_operator", **vgpu, wait=False)["changes"]) == 4
    assert [write.path for write in plain_cluster.log.writes].count("/api/v1/namespaces") == 1


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"chart_version": "v99.0.0"}, "not_found", "v99.0.0"),
        ({"chart": "gpu-operater"}, "not_found", "gpu-operater"),
        ({"chart": "nvidia/gpu-operator", "chart_repository": None}, "not_found", "chart_repository"),
        ({"values": {"toolkit": "off"}}, "invalid_input", "render chart"),
        ({"mode": None}, "invalid_input", "set mode to vgpu or passthrough"),
        ({"license_token": None}, "invalid_input", "needs license_token"),
        ({"driver": None}, "invalid_input", "public driver"),
    ],
)
def test_a_bad_declaration_writes_nothing(plain_cluster, vgpu, change, code, words):
    options = {key: value for key, value in {**vgpu, **change}.items() if value is not None}
    assert words in fails("gpu_operator", code, **options)["msg"]
    assert plain_cluster.log.writes == []


def test_someone_elses_secret_is_not_overwritten(plain_cluster, vgpu):
    plain_cluster.api.create("/api/v1/namespaces", {"metadata": {"name": "gpu-operator"}})
    plain_cluster.api.create(f"{NAMESPACE}/secrets", {"metadata": {"name": "gpu-operator-registry"}})
    assert "not overwritten" in fails("gpu_operator", "precondition", **vgpu)["msg"]
    assert not succeeds("gpu_operator", **vgpu, state="absent")["changed"]
    assert plain_cluster.log.writes == []


def test_without_helm(passthrough, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "helm is not on the PATH" in fails("gpu_operator", "missing_library", **passthrough)["msg"]


def test_an_explicit_kubeconfig_beats_the_environment(plain_cluster, vgpu, monkeypatch, tmp_path, either_helm):
    with socket.create_server(("127.0.0.1", 0)) as other_cluster:
        other = f"https://127.0.0.1:{other_cluster.getsockname()[1]}"
        other_kubeconfig = tmp_path / "other.kubeconfig"
        other_kubeconfig.write_text(Path(plain_cluster.kubeconfig).read_text().replace(plain_cluster.url, other))
        for names, value in (
            (("K8S_AUTH_HOST", "HELM_KUBEAPISERVER"), other),
            (("K8S_AUTH_KUBECONFIG", "KUBECONFIG"), str(other_kubeconfig)),
            (("K8S_AUTH_API_KEY", "HELM_KUBETOKEN", "K8S_AUTH_CONTEXT", "HELM_KUBECONTEXT", "HELM_NAMESPACE"), "other"),
            (("HELM_DRIVER",), "configmap"),
        ):
            for name in names:
                monkeypatch.setenv(name, value)
        succeeds("gpu_operator", **vgpu, wait=False)
        assert select.select([other_cluster], [], [], 0)[0] == []
    assert plain_cluster.api.get(POLICY) is not None
    assert len(plain_cluster.api.items(f"{NAMESPACE}/secrets", labels="owner=helm")) == 1


def test_a_helm_failure_is_readable_and_shows_no_secret(plain_cluster, vgpu, tmp_path):
    plain_cluster.faults.helm_fails = True
    connection = {"host": plain_cluster.url, "api_key": plain_cluster.token, "ca_cert": str(plain_cluster.ca_path)}
    options = {**{key: value for key, value in vgpu.items() if key != "kubeconfig"}, **connection}
    tasks = [{"gpuops.vsphere.gpu_operator": options, "check_mode": check} for check in (True, False)]
    playbook = tmp_path / "play.yml"
    playbook.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))

    command = [sys.executable, "-m", "ansible.cli.playbook", "-vvv", "--diff", playbook]
    run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)

    output = run.stdout + run.stderr
    assert run.returncode == 2, output
    assert "the cluster is frozen" in output
    assert "+++ after" in output
    assert "Traceback" not in output
    stored = [value for item in plain_cluster.api.items(f"{NAMESPACE}/secrets") for value in item["data"].values()]
    pair = base64.b64encode(b"robot:PULL-MARKER-41").decode()
    for secret in ("MARKER", plain_cluster.token, pair, *stored):
        assert secret not in output
