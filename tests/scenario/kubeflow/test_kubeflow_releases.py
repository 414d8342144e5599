"""Releases whose images or folders have moved, and installations that an earlier version of the collection made."""

from __future__ import annotations

import json

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._kubeflow.io import bundle as _kubeflow_bundle
from ansible_collections.gpuops.vsphere.tests.lab.kube.kubeflow_tree import write_tree
from ansible_collections.gpuops.vsphere.tests.support.kubeflow import (
    USER,
    config,
    deployments,
    notebook_form,
    refused,
    settles,
)
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

REGISTRY = "mirror.example.com"
RECORD = "/api/v1/namespaces/kube-system/configmaps/gpuops-kubeflow"
# As it was first written, for Istio alone from GitHub. Never regenerate it.
FORMAT_1 = (
    '{"checksum": null, "chosen": ["istio"], "components": ["istio"], "expose": {}, "gpu_resources": [], "kinds": '
    '{"ConfigMap": ["v1", "configmaps"], "CustomResourceDefinition": ["apiextensions.k8s.io/v1", '
    '"customresourcedefinitions"], "Deployment": ["apps/v1", "deployments"], "Namespace": ["v1", "namespaces"], '
    '"Service": ["v1", "services"], "ValidatingWebhookConfiguration": ["admissionregistration.k8s.io/v1", '
    '"validatingwebhookconfigurations"]}, "notebooks": {}, "registry": REGISTRY, "source": null, '
    '"storage_class": null, "user": {}, "version": "v1.10.2"}'
)


@pytest.fixture
def github(monkeypatch, tree):
    """The archives that were asked for. Each is the lab's tree."""
    asked = []
    monkeypatch.setattr(_kubeflow_bundle, "fetch", lambda source, *more: asked.append(source) or tree)
    return asked


def istio(cluster):
    """The image of istiod, and the hub of the sidecars."""
    [container] = deployments(cluster)["istiod"]["spec"]["template"]["spec"]["containers"]
    return container["image"], json.loads(config(cluster, "istio-system", "istio-sidecar-injector")["values"])["hub"]


def as_first_written(cluster, registry):
    record = FORMAT_1.replace("REGISTRY", json.dumps(registry))
    cluster.api.patch(RECORD, {"data": {"format": "1", "record": record}})


def test_istio_comes_from_docker_hub_and_an_earlier_install_keeps_its_release(plain_cluster, connection, github):
    first = succeeds("kubeflow", **connection, components="istio")
    assert (first["kubeflow"]["version"], first["kubeflow"]["ready"]) == ("26.03.1", True)
    assert istio(plain_cluster) == ("docker.io/istio/pilot:v1", "docker.io/istio")

    as_first_written(plain_cluster, None)
    again = succeeds("kubeflow", **connection)
    assert (again["changed"], again["kubeflow"]["version"]) == (False, "v1.10.2")
    assert [url.rpartition("/")[2] for url in github] == ["26.03.1.tar.gz", "v1.10.2.tar.gz"]


def test_an_earlier_mirror_keeps_its_paths_until_it_has_to_be_filled_again(plain_cluster, connection, github):
    options = {**connection, "wait": False, "registry": REGISTRY}
    old_paths = {"gcr.io/istio-release": f"{REGISTRY}/istio-release"}
    succeeds("kubeflow", **options, components="istio", image_overrides=old_paths)
    as_first_written(plain_cluster, REGISTRY)

    kept = succeeds("kubeflow", **options)
    assert (kept["changed"], istio(plain_cluster)[1]) == (False, f"{REGISTRY}/istio-release")
    assert {"source": "docker.io/istio/pilot:v1", "image": f"{REGISTRY}/istio-release/pilot:v1"} in kept["images"]

    upgraded = settles(plain_cluster, **options, version="v1.11.0")
    assert istio(plain_cluster) == (f"{REGISTRY}/istio/pilot:v1", f"{REGISTRY}/istio")
    assert {"source": "docker.io/istio/pilot:v1", "image": f"{REGISTRY}/istio/pilot:v1"} in upgraded["images"]


def test_an_older_release_or_a_new_password_never_meets_existing_data_unasked(plain_cluster, options):
    options |= {"components": "katib"}
    succeeds("kubeflow", **options, version="26.03")
    assert "26.03 -> v1.11.0 is a downgrade" in refused(plain_cluster, "precondition", **options, version="v1.11.0")
    assert succeeds("kubeflow", check=True, **options, version="v1.11.0", allow_downgrade=True)["changed"]

    plain_cluster.api.delete("/api/v1/namespaces/kubeflow/secrets/katib-mysql-secrets")
    assert "kubeflow/katib-mysql-secrets is missing" in refused(plain_cluster, "precondition", **options)


def test_a_release_that_bundles_its_components_gives_only_the_chosen_ones(plain_cluster, options, tmp_path):
    succeeds("kubeflow", **options)
    newer = {**options, "source": write_tree(tmp_path / "new", bundled=True), "user": USER, "wait": True}
    overrides = {"codercom/code-server": "example.com/code:5"}

    result = settles(plain_cluster, **newer, registry=REGISTRY, image_overrides=overrides)

    running = deployments(plain_cluster)
    assert {"dashboard", "profiles-deployment", "notebook-controller-deployment"} <= running.keys()
    assert not {"centraldashboard", "volumes-web-app-deployment"} & running.keys()
    assert "Deployment kubeflow/profiles-deployment: delete and create again" in result["changes"]
    assert config(plain_cluster, "kubeflow", "centraldashboard-config")["patched"] == "yes"
    assert (istio(plain_cluster)[1], result["images_left"]) == (f"{REGISTRY}/istio", [])
    assert notebook_form(plain_cluster)["imageGroupOne"]["options"] == [f"{REGISTRY}/code:5"]

    added = succeeds("kubeflow", **{**newer, "wait": False}, components="volumes")
    assert added["changes"][1:] == ["Deployment kubeflow/volumes-web-app-deployment: create"]
