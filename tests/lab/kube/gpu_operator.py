"""The GPU Operator. It acts only while the pod of its Deployment runs."""

from __future__ import annotations

from .api import Api, ApiError, tolerating_races
from .containers import DRIVER, ready_pod
from .controller import Controller
from .machine import Node, Surroundings
from .node_features import FEATURE, GPU_PRESENT, discovered_labels, inventory_labels, offered_gpus, operator_labels
from .objects import Json, dig, has_condition, is_deleting, labels_of, name_of, namespace_of, path_of, stamped
from .operands import TEMPLATE_HASH, VALIDATOR, cuda_validator_pod, daemon_sets


class GpuOperator:
    def __init__(self, api: Api, cache: Controller, surroundings: Surroundings) -> None:
        self._api = api
        self._cache = cache
        self._surroundings = surroundings

    def reconcile(self) -> None:
        policy = next(iter(self._cache.all("policies")), None)
        pods = [pod for pod in self._cache.all("pods") if labels_of(pod).get("app") == "gpu-operator"]
        namespace = next((namespace_of(pod) for pod in pods if has_condition(pod, "Ready")), None)
        for node in list(self._surroundings.nodes.values()):
            with tolerating_races():
                self._describe(node, policy, operator_runs=bool(policy and namespace))
        self._collect_garbage(policy)
        if policy and namespace:
            try:
                with tolerating_races():
                    self._run_operands(policy, namespace)
            except ApiError as error:
                if error.status not in (403, 422):
                    raise
                with tolerating_races():
                    self._report(policy, namespace, "ReconcileFailed", str(error), ready=False)

    def _describe(self, node: Node, policy: Json | None, operator_runs: bool) -> None:
        registered = self._cache.one("nodes", node.name)
        if registered is None:
            return
        labels = discovered_labels(node, self._cache)
        if operator_runs:
            labels.update({**operator_labels(registered), **inventory_labels(node, policy, self._cache)})
        elif policy is None and not self._cache.all("daemonsets"):
            # The chart's last hook prunes what Node Feature Discovery wrote. The operator's own labels stay.
            stale = [key for key in labels_of(registered) if key.startswith(FEATURE) and key not in node.labels]
            labels.update(dict.fromkeys(stale))
        if any(labels_of(registered).get(key) != value for key, value in labels.items()):
            self._api.patch(path_of(registered), {"metadata": {"labels": labels}})
        # A kubelet keeps the name of a resource whose plugin has gone, with a count of zero.
        allocatable = dig(registered, "status", "allocatable", default={})
        current = {name: count for name, count in allocatable.items() if name.startswith("nvidia.com/")}
        offered = {**dict.fromkeys(current, "0"), **offered_gpus(node, policy, self._cache)}
        if offered != current:
            self._api.patch(f"{path_of(registered)}/status", {"status": {"capacity": offered, "allocatable": offered}})

    def _collect_garbage(self, policy: Json | None) -> None:
        """The real collector learns of a new kind only every 30 seconds."""
        for resource in (*self._cache.all("daemonsets"), *self._cache.all("pods")):
            for owner in dig(resource, "metadata", "ownerReferences", default=[]):
                if owner["kind"] == "ClusterPolicy" and owner["uid"] != dig(policy, "metadata", "uid"):
                    self._api.delete(path_of(resource))

    def _run_operands(self, policy: Json, namespace: str) -> None:
        nodes = [labels_of(node) for node in self._cache.all("nodes")]
        gpu_nodes = [labels for labels in nodes if labels.get(GPU_PRESENT) == "true"]
        if not any(key.startswith(FEATURE) for labels in nodes for key in labels):
            self._report(policy, namespace, "NFDLabelsMissing", "No NFD labels found", ready=True)
        elif not gpu_nodes:
            self._report(policy, namespace, "NoGPUNodes", "No GPU node found, watching for new nodes", ready=True)
        else:
            os_tag = "".join(gpu_nodes[0].get(f"{FEATURE}system-os_release.{key}", "") for key in ("ID", "VERSION_ID"))
            wanted = daemon_sets(policy, namespace, os_tag)
            self._remove_all_but(wanted)
            unready = [name_of(daemon_set) for daemon_set in wanted if not self._roll_out(daemon_set)]
            self._validate_cuda(policy)
            if unready:
                self._report(policy, namespace, "OperandNotReady", f"states not ready: {unready}", ready=False)
            else:
                self._report(policy, namespace, "Reconciled", "All resources are reconciled", ready=True)

    def _remove_all_but(self, wanted: list[Json]) -> None:
        for existing in self._cache.all("daemonsets"):
            ours = labels_of(existing).get("app.kubernetes.io/managed-by") == "gpu-operator"
            if ours and name_of(existing) not in map(name_of, wanted):
                self._api.delete(path_of(existing))

    def _roll_out(self, wanted: Json) -> bool:
        """Take the next step towards the wanted DaemonSet, and say whether it is there and ready."""
        current = self._cache.one("daemonsets", name_of(wanted), namespace_of(wanted))
        version = _template_hash(wanted["spec"]["template"])
        if current is None or _template_hash(current["spec"]["template"]) != version:
            self._api.apply(wanted)
            return False
        status = current["status"]
        if status.get("observedGeneration") != current["metadata"]["generation"]:
            return False
        if name_of(wanted) == DRIVER:
            self._replace_one_old_driver(version)
        desired = status["desiredNumberScheduled"]
        return status["numberReady"] == status.get("updatedNumberScheduled", 0) == desired

    def _replace_one_old_driver(self, version: str) -> None:
        drivers = [pod for pod in self._cache.all("pods") if labels_of(pod).get("app") == DRIVER]
        outdated = [pod for pod in drivers if _template_hash(pod) != version]
        upgrading = any(is_deleting(pod) or not (pod in outdated or has_condition(pod, "Ready")) for pod in drivers)
        if outdated and not upgrading:
            self._api.text(path_of(outdated[0]), "DELETE")

    def _validate_cuda(self, policy: Json) -> None:
        pods = [pod for pod in self._cache.all("pods") if labels_of(pod).get("app") == "nvidia-cuda-validator"]
        for name in set(self._surroundings.nodes) - {pod["spec"]["nodeName"] for pod in pods}:
            validator = ready_pod(self._cache, name, {"app": VALIDATOR})
            if validator:
                with tolerating_races():
                    self._api.add(cuda_validator_pod(policy, validator))

    def _report(self, policy: Json, namespace: str, reason: str, message: str, ready: bool) -> None:
        holds, other = ("Ready", "Error") if ready else ("Error", "Ready")
        conditions = [
            {"type": holds, "status": "True", "reason": reason, "message": message},
            {"type": other, "status": "False", "reason": holds, "message": ""},
        ]
        conditions.sort(key=lambda entry: entry["type"], reverse=True)
        previous = dig(policy, "status", "conditions", default=[])
        state = "ready" if ready else "notReady"
        self._api.set_status(
            policy, {"state": state, "namespace": namespace, "conditions": stamped(conditions, previous)}
        )


def _template_hash(pod: Json) -> str:
    return dig(pod, "metadata", "annotations", TEMPLATE_HASH, default="")
