"""The module kubeflow, through real kustomize and a real API server."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
from pathlib import Path

import bcrypt
import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.lab.kube import kubeflow_tree
from ansible_collections.gpuops.vsphere.tests.lab.kube.machine import Node
from ansible_collections.gpuops.vsphere.tests.lab.kube.objects import manifest
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.lab.tls import Authority
from ansible_collections.gpuops.vsphere.tests.support.kubeflow import (
    CRDS,
    PASSWORD,
    PROFILES,
    USER,
    add_entry,
    config,
    deployments,
    names,
    notebook_form,
    refused,
    secrets,
    settles,
)
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

REGISTRY = "registry.example.com/kf"
LOGIN = {"istiod", "oauth2-proxy", "dex", "profiles-deployment", "centraldashboard"}
NOTEBOOKS = {*LOGIN, "cert-manager", "notebook-controller-deployment"}
HTTPS = "/api/v1/namespaces/istio-system/services/kubeflow-https"


def files_of(tree):
    return {path: path.read_bytes() for path in tree.rglob("*") if path.is_file()}


def test_chosen_components_come_up_offline_with_secrets_of_their_own(
    plain_cluster, options, tree, tmp_path, monkeypatch
):
    plain_cluster.faults.offline = True
    source = files_of(tree)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    options |= {"user": {"email": " ML@example.com", "password": PASSWORD}, "wait": True}

    result = settles(plain_cluster, **options, components=["Notebooks", "pipelines"], registry=f"https://{REGISTRY}/")

    running = deployments(plain_cluster)
    assert running.keys() == {*NOTEBOOKS, "mysql", "ml-pipeline"}
    assert all(item["status"]["readyReplicas"] == 1 for item in running.values())
    assert (result["kubeflow"]["ready"], result["kubeflow"]["url"], result["images_left"]) == (True, None, [])
    assert names(plain_cluster, PROFILES) == {"kubeflow-ml-example-com"}
    assert "🚀" in config(plain_cluster, "kubeflow", "centraldashboard-config")["title"]

    text = json.dumps([*running.values(), *plain_cluster.api.items("/api/v1/configmaps")])
    assert not re.findall(r"(?:gcr|ghcr|quay|docker)\.io|(?<![\w/])(?:argoproj/|codercom/|busybox:|mysql:8)", text)
    mirror = {row["source"]: row["image"] for row in result["images"]}
    assert mirror["docker.io/library/busybox:1.28"] == f"{REGISTRY}/library/busybox:1.28"
    assert mirror[f"ghcr.io/kubeflow/lab/driver@sha256:{'5e' * 32}"].endswith("5e" * 32)
    assert set(re.findall(rf"{REGISTRY}/[\w./:@-]+", text)) - set(mirror.values()) == {f"{REGISTRY}/istio"}

    stored = secrets(plain_cluster)
    assert not set(stored.values()) & {*kubeflow_tree.PUBLISHED.values(), ""}
    assert stored["OIDC_CLIENT_SECRET"] == stored["client-secret"] != stored["cookie-secret"]
    assert bcrypt.checkpw(PASSWORD.encode(), stored["DEX_USER_PASSWORD"].encode())
    [variable] = running["mysql"]["spec"]["template"]["spec"]["containers"][0]["env"]
    assert (variable["name"], variable["valueFrom"]["secretKeyRef"]["name"]) == ("MYSQL_ROOT_PASSWORD", "mysql-secret")
    [login] = yaml.safe_load(config(plain_cluster, "auth", "dex")["config.yaml"])["staticPasswords"]
    assert login["email"] == "ml@example.com"
    shown = json.dumps({key: value for key, value in result.items() if key != "invocation"}) + text
    assert not [value for value in (PASSWORD, *stored.values()) if len(value) > 8 and value in shown]
    assert (files_of(tree), list((tmp_path / "scratch").iterdir())) == (source, [])


def test_later_runs_keep_what_they_omit_and_repair_only_what_is_ours(plain_cluster, options, connection, tmp_path):
    api, later = plain_cluster.api, {**connection, "wait": False}
    succeeds("kubeflow", **options, version="1.10.2", notebooks={"cpu": 4, "memory": "16 GiB"})
    first = secrets(plain_cluster)

    hooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/istio-validator-istio-system"
    [hook] = api.get(hooks)["webhooks"]
    hook["clientConfig"]["caBundle"], hook["failurePolicy"] = "Y2E=", "Fail"
    api.patch(hooks, {"webhooks": [hook]})
    eventually(lambda: api.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/kubeflow-edit")["rules"])
    assert not succeeds("kubeflow", **later)["changed"]

    api.patch("/api/v1/namespaces/kubeflow/configmaps/centraldashboard-config", {"data": {"title": "edited"}})
    api.delete("/api/v1/namespaces/istio-system/services/istio-ingressgateway")
    assert settles(plain_cluster, **later)["changes"] == [
        "Service istio-system/istio-ingressgateway: create",
        "ConfigMap kubeflow/centraldashboard-config: update",
    ]

    added = succeeds("kubeflow", **later, components="katib")["kubeflow"]
    assert (added["version"], deployments(plain_cluster).keys()) == ("v1.10.2", {*NOTEBOOKS, "katib-controller"})
    assert first.items() < secrets(plain_cluster).items()
    assert [notebook_form(plain_cluster)[key]["value"] for key in ("cpu", "memory")] == ["4", "16Gi"]

    hashed = bcrypt.hashpw(b"another", bcrypt.gensalt(10)).decode()
    changes = succeeds("kubeflow", **later, user={"password_hash": hashed})["changes"]
    assert changes == ["Secret auth/dex-passwords: update", "Deployment auth/dex: update"]

    assert "Give source with the new version" in refused(plain_cluster, "invalid_input", **later, version="26.03")
    before = secrets(plain_cluster)
    upgrade = settles(plain_cluster, **later, version="26.03", source=kubeflow_tree.write_tree(tmp_path / "new", "v2"))
    assert {"Kubeflow version: v1.10.2 -> 26.03", "ConfigMap kubeflow/jupyter-web-app-config-v1: delete"} <= set(
        upgrade["changes"]
    )
    pods = [item["spec"]["template"]["spec"] for item in deployments(plain_cluster).values()]
    assert {pod["containers"][0]["image"].rpartition(":")[2] for pod in pods} == {"v2"}
    assert (secrets(plain_cluster), api.get(hooks)["webhooks"][0]["failurePolicy"]) == (before, "Fail")

    api.delete("/api/v1/namespaces/kube-system/configmaps/gpuops-kubeflow")
    succeeds("kubeflow", **{**options, "source": str(tmp_path / "new"), "user": {"email": USER["email"]}})
    assert (deployments(plain_cluster).keys(), secrets(plain_cluster)) == ({*NOTEBOOKS, "katib-controller"}, before)


def test_a_large_crd_is_applied_server_side_before_its_object_with_bounded_retries(plain_cluster, options, tree):
    # In this order, kustomize prints the object before its CRD.
    example = tree / "example/kustomization.yaml"
    example.write_text(example.read_text().replace("legacy", "fifo"))
    options |= {"components": "training", "user": None}
    webhook = 'Internal error occurred: failed calling webhook "validator.trainer": connection refused'
    plain_cluster.fail_requests("PATCH", "trainingruntimes/torch", times=None, message=webhook)

    failed = fails("kubeflow", "timeout", **{**options, "timeout": 6})

    assert failed["changed"]
    assert "1 object left. TrainingRuntime.kubeflow.org torch" in failed["msg"]
    assert "failed calling webhook" in failed["msg"]
    writes = plain_cluster.log.writes
    paths = [request.path for request in writes]
    tries = [number for number, path in enumerate(paths) if path.endswith("/trainingruntimes/torch")]
    assert paths.index(f"{CRDS}/trainingruntimes.kubeflow.org") < tries[0]
    assert 1 < len(tries) < 15
    assert len(set(paths)) == len(paths) - len(tries) + 1
    assert {(request.method, request.query["force"]) for request in writes} == {("PATCH", "true")}
    stored = plain_cluster.api.get(f"{CRDS}/trainingruntimes.kubeflow.org")
    assert len(json.dumps(stored["spec"])) > kubeflow_tree.LARGE_CRD_BYTES
    assert [entry["operation"] for entry in stored["metadata"]["managedFields"] if "gpuops" in entry["manager"]] == [
        "Apply"
    ]


def test_a_run_that_stops_half_way_is_finished_by_the_next(plain_cluster, options, connection):
    plain_cluster.fail_requests("PATCH", "trainingruntimes/torch", times=2, message="failed calling webhook")
    plain_cluster.drop_replies("PATCH", "customresourcedefinitions/profiles")

    def deny_the_second_oidc_secret():
        plain_cluster.fail_requests("PATCH", "secrets/oauth2-proxy", status=422, message="refused")

    plain_cluster.before_request("PATCH", "secrets/dex-oidc-client", deny_the_second_oidc_secret, skip=1)
    failed = fails("kubeflow", "invalid_input", **options, components=["dashboard", "training"])
    half = secrets(plain_cluster)
    assert failed["changed"]
    assert "Deployment" not in " ".join(failed["changes"])
    assert half.keys() == {"OIDC_CLIENT_SECRET", "DEX_USER_PASSWORD"}

    succeeds("kubeflow", **connection, wait=False)

    assert deployments(plain_cluster).keys() == {*LOGIN, "training-operator"}
    assert secrets(plain_cluster)["client-secret"] == half["OIDC_CLIENT_SECRET"]
    assert plain_cluster.api.get("/apis/kubeflow.org/v1/trainingruntimes/torch")


def test_only_https_leaves_the_cluster(plain_cluster, options, tree):
    for expose in ({"type": "load_balancer"}, {"type": "node_port", "hostname": "kubeflow.example.com"}):
        assert "secure cookies" in refused(plain_cluster, "invalid_input", **options, expose=expose)
    authority = Authority()
    own, other = authority.issue("kubeflow", ["kubeflow.example.com"]), authority.issue("other")
    key = Path(own.key_path).read_text()
    tls = {"type": "node_port", "certificate": Path(own.cert_path).read_text().replace("\n", "\r\n")}
    mismatched = {**tls, "private_key": Path(other.key_path).read_text()}
    assert "is not the key of" in refused(plain_cluster, "invalid_input", **options, expose=mismatched)

    result = succeeds("kubeflow", **options, expose={**tls, "private_key": key, "hostname": "kubeflow.example.com"})

    assert plain_cluster.log.writes[-1].path == HTTPS
    [port] = plain_cluster.api.get(HTTPS)["spec"]["ports"]
    assert (port["port"], result["kubeflow"]["url"]) == (443, f"https://kubeflow.example.com:{port['nodePort']}/")
    services = plain_cluster.api.items("/api/v1/services")
    assert [item["metadata"]["name"] for item in services if item["spec"]["type"] != "ClusterIP"] == ["kubeflow-https"]
    [gateway] = plain_cluster.api.items("/apis/networking.istio.io/v1/gateways")
    assert gateway["spec"]["servers"][-1]["tls"] == {"mode": "SIMPLE", "credentialName": "kubeflow-tls"}
    assert config(plain_cluster, "oauth2-proxy", "oauth2-proxy-parameters") == {"FORCE_HTTPS": "true"}
    web_app = deployments(plain_cluster)["notebook-controller-deployment"]["spec"]["template"]["spec"]["containers"][0]
    assert web_app["env"] == [{"name": "APP_SECURE_COOKIES", "value": "true"}]
    assert secrets(plain_cluster)["tls.key"] == key
    assert key.splitlines()[1] not in json.dumps(result)
    assert not succeeds("kubeflow", **options)["changed"]

    settles(plain_cluster, **options, expose={"type": "load_balancer", "issuer": "self_signed"})
    [certificate] = plain_cluster.api.items("/apis/cert-manager.io/v1/certificates")
    assert certificate["spec"]["dnsNames"] == ["kubeflow.example.com"]
    assert "tls.key" not in secrets(plain_cluster)

    plain_cluster.log.clear()
    succeeds("kubeflow", **options, expose={"type": "none"})
    assert next(request.path for request in plain_cluster.log.writes if request.method == "DELETE") == HTTPS
    assert plain_cluster.api.get(HTTPS) is None
    istio = tree / "common/istio/istio-install/overlays/oauth2-proxy/objects.yaml"
    istio.write_text(istio.read_text().replace('"ports": [', '"type": "LoadBalancer", "ports": ['))
    assert "The source exposes" in refused(plain_cluster, "invalid_input", **options)


def test_what_the_cluster_lacks_is_refused_before_any_write(plain_cluster, options, tree):
    api = plain_cluster.api
    assert "Give user.email" in refused(plain_cluster, "invalid_input", **{**options, "user": None})
    rehashed = {**USER, "password_hash": bcrypt.hashpw(b"12341234", bcrypt.gensalt(10)).decode()}
    assert "Kubeflow publishes" in refused(plain_cluster, "invalid_input", **{**options, "user": rehashed})
    assert "The source has no spark" in refused(plain_cluster, "invalid_input", **options, components="spark")

    labels = {"nvidia.com/gpu.present": "true", "nvidia.com/cuda.driver-version.full": "535.104.05"}
    taint = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
    plain_cluster.reset([Node("cpu-1"), Node("gpu-1", labels=labels, taints=[taint])])
    too_new = {"images": ["quay.io/team/torch:2.9-cuda13.0"]}
    assert "needs driver 580" in refused(plain_cluster, "precondition", **options, notebooks=too_new)

    api.patch("/api/v1/nodes/cpu-1/status", {"status": {"allocatable": {"memory": "3Gi"}}})
    assert "3072 MiB left on 1 ready node" in refused(plain_cluster, "precondition", **options)
    everything = refused(plain_cluster, "precondition", **options, notebooks=too_new, storage_class="gold")
    assert all(words in everything for words in ("3072 MiB left", "needs driver 580", "no StorageClass 'gold'"))
    options["check_resources"] = "warn"
    assert any("3072 MiB left" in line for line in succeeds("kubeflow", check=True, **options)["warnings"])

    api.patch("/apis/storage.k8s.io/v1/storageclasses/standard", {"metadata": {"annotations": None}})
    assert "need a default StorageClass" in refused(plain_cluster, "precondition", **options)
    assert "Did you mean 'standard'" in fails("kubeflow", "not_found", **options, storage_class="standart")["msg"]
    assert succeeds("kubeflow", check=True, **options, storage_class="standard")["unmet"] == []
    api.delete("/apis/storage.k8s.io/v1/storageclasses/standard")

    options |= {"components": ["base", "extras"], "user": None}
    add_entry(tree, "mine", manifest("v1", "Service", "Not A Name", "default", spec={"ports": [{"port": 1}]}))
    assert "Service default/Not A Name" in refused(plain_cluster, "invalid_input", **options)


def test_a_pod_that_cannot_start_is_named(plain_cluster, options):
    plain_cluster.faults.unpullable = {"pilot"}
    options |= {"components": "istio", "user": None}
    succeeds("kubeflow", **options)
    eventually(lambda: "ImagePullBackOff" in json.dumps(plain_cluster.api.items("/api/v1/pods")))
    message = fails("kubeflow", "timeout", **{**options, "wait": True, "timeout": 1})["msg"]
    assert "Deployment istio-system/istiod has 0 of 1 pods ready" in message
    assert "ImagePullBackOff" in message

    assert succeeds("kubeflow", check=True, **{**options, "wait": True})["kubeflow"]["ready"] is False
    istiod = "/apis/apps/v1/namespaces/istio-system/deployments/istiod"
    plain_cluster.api.patch(istiod, {"spec": {"progressDeadlineSeconds": 1}})
    eventually(lambda: "ProgressDeadlineExceeded" in json.dumps(plain_cluster.api.get(istiod)))
    assert "ImagePullBackOff" in fails("kubeflow", "precondition", check=True, **{**options, "wait": True})["msg"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_rendered_file_plans_like_its_tree_with_no_cluster_and_no_kustomize(tree, tmp_path, monkeypatch, encoding):
    options = {"kubeconfig": tmp_path / "not-yet", "user": USER, "registry": REGISTRY, "check": True}
    from_tree = succeeds("kubeflow", **options, source=tree / "example", components="all")
    rendered = subprocess.check_output(["kustomize", "build", tree / "example"], encoding="utf-8")
    (tmp_path / "kubeflow.yaml").write_text(rendered, encoding, newline="\r\n")
    monkeypatch.setenv("PATH", str(tmp_path))

    from_file = succeeds("kubeflow", **options, source=tmp_path / "kubeflow.yaml")

    assert (from_file["changes"], from_file["images"]) == (from_tree["changes"], from_tree["images"])
    assert [item["kind"] for item in from_file["unmet"]] == ["cluster"]
    fewer = fails("kubeflow", "invalid_input", **options, source=tmp_path / "kubeflow.yaml", components="notebooks")
    assert "also has pipelines, katib, training" in fewer["msg"]
    assert "kustomize is not on the PATH" in fails("kubeflow", "missing_library", **options, source=tree)["msg"]
