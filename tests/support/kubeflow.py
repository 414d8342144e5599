"""What tests of the module kubeflow share."""

from __future__ import annotations

import base64
import json

import yaml

from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

PASSWORD = "PASSWORD-MARKER-58"
USER = {"email": "ml@example.com", "password_hash": "$2b$10$VWmTl508KrcttX9FvLQIo.XHw4AUVBxh0m47CgjT2tGM8rnZCcxeW"}
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
PROFILES = "/apis/kubeflow.org/v1beta1/profiles"


def settles(cluster, **options):
    """Check mode predicts the change without a write, and a rerun is silent. Gives the real result."""
    cluster.log.clear()
    predicted = succeeds("kubeflow", check=True, **options)
    assert cluster.log.writes == []
    real = succeeds("kubeflow", **options)
    assert real["changed"]
    for key in ("changed", "changes", "diff", "images", "kept"):
        assert predicted[key] == real[key]
    writes = len(cluster.log.writes)
    again = succeeds("kubeflow", **options)
    assert (again["changed"], again["changes"], len(cluster.log.writes)) == (False, [], writes)
    assert predicted.keys() == real.keys() == again.keys()
    return real


def refused(cluster, error_code, **options):
    """The same failure in check mode and for real, before any write. Gives the message."""
    cluster.log.clear()
    predicted = fails("kubeflow", error_code, check=True, **options)
    real = fails("kubeflow", error_code, **options)
    assert (cluster.log.writes, real["changed"], predicted["msg"]) == ([], False, real["msg"])
    return real["msg"]


def names(cluster, path):
    return {item["metadata"]["name"] for item in cluster.api.items(path)}


def deployments(cluster):
    return {item["metadata"]["name"]: item for item in cluster.api.items("/apis/apps/v1/deployments")}


def secrets(cluster):
    return {
        key: base64.b64decode(value).decode()
        for item in cluster.api.items("/api/v1/secrets")
        for key, value in item.get("data", {}).items()
    }


def config(cluster, namespace, name):
    return cluster.api.get(f"/api/v1/namespaces/{namespace}/configmaps/{name}")["data"]


def notebook_form(cluster):
    text = config(cluster, "kubeflow", "jupyter-web-app-config-v1")["spawner_ui_config.yaml"]
    return yaml.safe_load(text)["spawnerFormDefaults"]


def add_entry(tree, folder, *objects):
    """Lists more objects in the tree's example."""
    (tree / folder).mkdir(parents=True)
    (tree / folder / "objects.yaml").write_text(yaml.safe_dump_all(objects))
    (tree / folder / "kustomization.yaml").write_text("resources: [objects.yaml]")
    example = json.loads((tree / "example/kustomization.yaml").read_text())
    example["resources"].append(f"../{folder}")
    (tree / "example/kustomization.yaml").write_text(json.dumps(example))
