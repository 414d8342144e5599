"""Looking at, and acting in, a lab cluster that runs NVIDIA's operators."""

from __future__ import annotations

import json
import subprocess

from .modules import fails, succeeds

POLICY = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"
NIC_POLICY = "/apis/mellanox.com/v1alpha1/nicclusterpolicies/nic-cluster-policy"


def converges(cluster, module, /, **options):
    """Check mode predicts the change without a write, and a rerun is silent. Gives the real result."""
    cluster.log.clear()
    planned = succeeds(module, check=True, **options)
    assert cluster.log.writes == []
    done = succeeds(module, **options)
    assert done["changed"]
    assert (planned["changes"], planned["diff"]) == (done["changes"], done["diff"])
    cluster.log.clear()
    again = succeeds(module, **options)
    assert (again["changed"], again.keys(), cluster.log.writes) == (False, done.keys(), [])
    assert planned["images"] == done["images"] == again["images"]
    return done


def refuses(cluster, module, error_code, /, **options):
    cluster.log.clear()
    messages = {fails(module, error_code, check=check, **options)["msg"] for check in (True, False)}
    assert (len(messages), cluster.log.writes) == (1, [])
    return messages.pop()


def offered(cluster, prefix="nvidia.com/"):
    """By node, leaving out those that offer nothing."""
    found = {}
    for node in cluster.api.items("/api/v1/nodes"):
        for name, count in node["status"]["allocatable"].items():
            if name.startswith(prefix) and count != "0":
                found.setdefault(node["metadata"]["name"], {})[name] = count
    return found


def running_images(cluster):
    pods = [pod["spec"] for pod in cluster.api.items("/api/v1/pods", None) if pod["status"]["phase"] != "Succeeded"]
    return {container["image"] for pod in pods for container in (*pod["containers"], *pod.get("initContainers", ()))}


def occupy(cluster, namespace, node, resource, **spec):
    """Starts a user's pod, which has no controller, and gives its path."""
    container = {"name": "main", "image": "mirror.example.com/job:1", "resources": {"limits": {resource: 1}}}
    pods = f"/api/v1/namespaces/{namespace}/pods"
    spec = {"nodeName": node, "containers": [container], **spec}
    cluster.api.create(pods, {"metadata": {"name": "job"}, "spec": spec})
    return f"{pods}/job"


def driver_images(cluster, app):
    pods = cluster.api.items("/api/v1/pods", f"app={app}")
    return [pod["spec"]["containers"][0]["image"] for pod in pods]


def cordoned(cluster):
    return [
        node["metadata"]["name"] for node in cluster.api.items("/api/v1/nodes") if node["spec"].get("unschedulable")
    ]


def helm_json(cluster, *arguments):
    return json.loads(subprocess.check_output(["helm", *arguments, "--kubeconfig", cluster.kubeconfig, "-o", "json"]))
