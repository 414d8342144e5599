"""A workload in a lab cluster, what a drain leaves there, and time for modules that wait on a real API server."""

from __future__ import annotations

import json
import threading
import time
from contextlib import suppress

from urllib3.exceptions import HTTPError

from ...plugins.module_utils._core.io import waiting
from ..lab.kube.objects import has_condition, is_deleting, manifest, name_of
from ..lab.kube.waiting import eventually

NAMESPACE = "models"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
BUDGET = f"/apis/policy/v1/namespaces/{NAMESPACE}/poddisruptionbudgets/serving"


class EagerClock:
    """Real time with short pauses. While `is_dead` says so, a wait ends at once."""

    def __init__(self, monkeypatch, is_dead=lambda: False):
        self._skipped, self._is_dead = 0, is_dead
        monkeypatch.setattr(waiting, "time", self)

    def monotonic(self):
        return time.monotonic() + self._skipped

    def sleep(self, seconds):
        if self._is_dead():
            self._skipped += 100_000
        else:
            time.sleep(min(seconds / 10, 0.2))


def serve(cluster, replicas, min_available, ready=None):
    """A Deployment whose pods take one GPU each, with a PodDisruptionBudget."""
    labels = {"app": "serving"}
    container = {"name": "main", "image": "mirror.example.com/model:1", "resources": {"limits": {"nvidia.com/gpu": 1}}}
    pod = {
        "metadata": {"labels": labels},
        "spec": {"containers": [container], "tolerations": [{"operator": "Exists", "key": "nvidia.com/gpu"}]},
    }
    selector = {"matchLabels": labels}
    for resource in (
        manifest("v1", "Namespace", NAMESPACE, labels={"pod-security.kubernetes.io/enforce": "baseline"}),
        manifest(
            "apps/v1",
            "Deployment",
            "serving",
            NAMESPACE,
            spec={"replicas": replicas, "selector": selector, "template": pod},
        ),
        manifest(
            "policy/v1",
            "PodDisruptionBudget",
            "serving",
            NAMESPACE,
            spec={"minAvailable": min_available, "selector": selector},
        ),
    ):
        cluster.api.apply(resource)
    await_serving(cluster, replicas, ready)


def await_serving(cluster, replicas, ready=None):
    def is_counted():
        budget = cluster.api.get(BUDGET)
        counts = [budget["status"].get(key) for key in ("observedGeneration", "expectedPods", "currentHealthy")]
        return counts == [budget["metadata"]["generation"], replicas, ready or replicas]

    eventually(is_counted, what="the budget to count the pods")


def serving_on(cluster, node):
    return [name_of(pod) for pod in cluster.api.items(PODS) if pod["spec"].get("nodeName") == node]


class Availability:
    """Follows every change of the serving pods, and keeps the fewest that were ready at once."""

    def __init__(self, cluster):
        listing = cluster.api.get(PODS)
        self._ready = {name_of(pod) for pod in listing["items"] if has_condition(pod, "Ready")}
        self.fewest = len(self._ready)
        path = f"{PODS}?watch=true&resourceVersion={listing['metadata']['resourceVersion']}"
        threading.Thread(target=self._follow, args=(cluster.api.stream("GET", path, None, []),), daemon=True).start()

    def _follow(self, reply):
        pending = b""
        with suppress(HTTPError, OSError):
            for chunk in reply.stream(None):
                *lines, pending = (pending + chunk).split(b"\n")
                for event in map(json.loads, lines):
                    pod = event["object"]
                    serves = event["type"] != "DELETED" and has_condition(pod, "Ready") and not is_deleting(pod)
                    (self._ready.add if serves else self._ready.discard)(name_of(pod))
                    self.fewest = min(self.fewest, len(self._ready))


def marked(api, path="/api/v1/nodes"):
    """The objects that still have a drain's annotation."""
    return [name_of(item) for item in api.items(path) if "drain." in str(item["metadata"].get("annotations"))]


def evictions(cluster):
    return [
        request.path.split("/")[-2]
        for request in cluster.log.writes
        if request.path.startswith(PODS) and request.path.endswith("/eviction") and request.status < 300
    ]
