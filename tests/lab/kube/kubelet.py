"""The kubelets of one cluster: they register Nodes, report on pods, finish deletions and serve logs and exec."""

from __future__ import annotations

from collections import Counter

from .api import Api, ApiError, tolerating_races
from .controller import Controller
from .hooks import carry_out
from .machine import CONTROL_PLANE_ROLE, Node, Surroundings
from .objects import (
    Json,
    condition,
    dig,
    fingerprint,
    has_condition,
    is_deleting,
    manifest,
    name_of,
    namespace_of,
    now,
    path_of,
    stamped,
)
from .pod_exec import answer_exec
from .pod_status import has_ended, rejection, report_on, requested_gpus
from .serving import Reply, Request, text_reply

RESOURCES = {"cpu": "8", "memory": "32Gi", "pods": "110"}
NOT_READY_TAINT = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}


class Kubelets:
    def __init__(self, api: Api, cache: Controller, surroundings: Surroundings) -> None:
        self.port = 0
        self._api = api
        self._cache = cache
        self._surroundings = surroundings
        self._logs: dict[tuple[str, str], dict[str, str]] = {}
        self._admitted: set[str] = set()
        self._events: set[str] = set()

    def answer(self, request: Request) -> Reply:
        """The API server asks here for /containerLogs/NAMESPACE/POD/CONTAINER, and the same under /exec."""
        route, *names = request.path.strip("/").split("/")
        if route not in ("containerLogs", "exec"):
            return text_reply(404, "The lab's kubelets serve only logs and exec")
        namespace, pod, container = names
        if route == "exec":
            current = self._api.get(f"/api/v1/namespaces/{namespace}/pods/{pod}")
            return answer_exec(request, current, container, self._surroundings)
        log = self._logs.get((namespace, pod), {}).get(container)
        if log is None:
            return text_reply(400, f'container "{container}" in pod "{pod}" is waiting to start')
        lines = log.splitlines(keepends=True)
        tail = int(request.query.get("tailLines", len(lines)))
        return text_reply(200, "".join(lines[max(len(lines) - tail, 0) :]))

    def register(self, node: Node) -> None:
        labels = {"kubernetes.io/hostname": node.name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
        taints = [*node.taints, *([] if node.ready else [NOT_READY_TAINT])]
        if node.control_plane:
            labels[CONTROL_PLANE_ROLE] = ""
            taints.append({"key": CONTROL_PLANE_ROLE, "effect": "NoSchedule"})
        ready = condition("Ready", node.ready, "KubeletReady" if node.ready else "KubeletNotReady")
        status = {
            "capacity": RESOURCES,
            "allocatable": RESOURCES,
            "conditions": stamped([ready]),
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.port}},
            "nodeInfo": {
                "osImage": node.os_image,
                "operatingSystem": "linux",
                "architecture": "amd64",
                "kubeletVersion": node.kubernetes_version,
                "containerRuntimeVersion": "containerd://2.1.4",
                "systemUUID": node.uuid,
                "bootID": node.boot_id,
            },
        }
        spec = {"taints": taints, **({"providerID": f"vsphere://{node.uuid}"} if node.uuid else {})}
        resource = manifest("v1", "Node", node.name, labels={**labels, **node.labels}, spec=spec)
        self._api.apply(resource)
        self._api.patch(f"{path_of(resource)}/status", {"status": status})

    def reconcile(self) -> None:
        pods = [pod for pod in self._cache.all("pods") if pod["spec"].get("nodeName")]
        for pod in pods:
            node = self._surroundings.nodes.get(pod["spec"]["nodeName"])
            with tolerating_races():
                if node is None or (is_deleting(pod) and node.ready):
                    self._finish_deletion(pod)
                elif node.ready and not has_ended(pod):
                    self._report(pod, pods)
                elif not node.running and has_condition(pod, "Ready"):
                    self._mark_not_ready(pod)

    def _mark_not_ready(self, pod: Json) -> None:
        """What Kubernetes' node lifecycle controller does for the pods of a node that has gone silent."""
        conditions = [{**it, "status": "False"} if it["type"] == "Ready" else it for it in pod["status"]["conditions"]]
        self._api.set_status(pod, {**pod["status"], "conditions": conditions})

    def _finish_deletion(self, pod: Json) -> None:
        # A Job's finalizer keeps its pod until the pod has a final phase.
        if pod["metadata"].get("finalizers") and not has_ended(pod):
            self._api.set_status(pod, {**pod["status"], "phase": "Failed"})
        if dig(pod, "metadata", "deletionGracePeriodSeconds") != 0:
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
            self._api.text(path_of(pod), "DELETE", options)

    def _report(self, pod: Json, pods: list[Json]) -> None:
        node_name = pod["spec"]["nodeName"]
        registered = self._cache.one("nodes", node_name)
        if registered is None:
            return
        if pod["metadata"]["uid"] not in self._admitted:
            running = [other for other in pods if other["metadata"]["uid"] in self._admitted and not has_ended(other)]
            here = [other for other in running if other["spec"]["nodeName"] == node_name]
            rejected = rejection(pod, registered, sum(map(requested_gpus, here), Counter()))
            if rejected:
                self._logs.pop((namespace_of(pod), name_of(pod)), None)
                self._api.set_status(pod, rejected)
                return
            self._admitted.add(pod["metadata"]["uid"])
        report = report_on(pod, self._cache, self._surroundings)
        self._logs[namespace_of(pod), name_of(pod)] = report.logs
        for reason, message in report.warnings.items():
            self._warn(pod, reason, message)
        if report.status["phase"] == "Succeeded":
            carry_out(self._api, pod)
        self._api.set_status(pod, report.status)

    def _warn(self, pod: Json, reason: str, message: str) -> None:
        uid = pod["metadata"]["uid"]
        name = f"{name_of(pod)}.{fingerprint([uid, message])}"
        if name in self._events:
            return
        self._events.add(name)
        about = {"apiVersion": "v1", "kind": "Pod", "name": name_of(pod), "namespace": namespace_of(pod), "uid": uid}
        event = manifest("v1", "Event", name, namespace_of(pod), involvedObject=about, reason=reason, message=message)
        event.update(
            type="Warning", count=1, firstTimestamp=now(), lastTimestamp=now(), source={"component": "kubelet"}
        )
        try:
            self._api.add(event)
        except ApiError as error:
            # A namespace that is being deleted takes no new objects.
            if error.status != 403:
                raise
