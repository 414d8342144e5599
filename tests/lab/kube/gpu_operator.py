"""The GPU Operator. It acts only while the pod of its Deployment runs."""

from __future__ import annotations

from . import legacy_operator
from .api import Api, ApiError, tolerating_races
from .containers import DRIVER, ready_pod
from .controller import Controller
from .daemon_sets import collect_garbage, offer, remove_all_but, roll_out
from .machine import Node, Surroundings
from .mig import MigManagers
from .node_features import (
    FEATURE,
    GPU_PRESENT,
    discovered_labels,
    inventory_labels,
    legacy_labels,
    offered_gpus,
    operator_labels,
)
from .node_upgrades import NodeUpgrades
from .objects import Json, dig, has_condition, labels_of, manifest, name_of, namespace_of, path_of, stamped
from .operands import VALIDATOR, cuda_validator_pod, daemon_sets, runtime_class


class GpuOperator:
    def __init__(self, api: Api, cache: Controller, surroundings: Surroundings) -> None:
        self._api = api
        self._cache = cache
        self._surroundings = surroundings
        self._mig = MigManagers(api, cache, surroundings)
        self._upgrades = NodeUpgrades(api, cache, "gpu")
        self._runtime_class: tuple[str, str | None] | None = None

    def reconcile(self) -> None:
        policy = next(iter(self._cache.all("policies")), None)
        ready = [pod for pod in self._cache.all("pods") if has_condition(pod, "Ready")]
        namespace = next((namespace_of(pod) for pod in ready if labels_of(pod).get("app") == "gpu-operator"), None)
        legacy = any(pod["spec"]["containers"][0]["image"] == legacy_operator.OPERATOR_IMAGE for pod in ready)
        for node in list(self._surroundings.nodes.values()):
            with tolerating_races():
                self._describe(node, policy, bool(policy and namespace), bool(policy and legacy))
        collect_garbage(self._api, self._cache, "ClusterPolicy", policy)
        if policy and namespace:
            try:
                with tolerating_races():
                    self._run_operands(policy, namespace)
            except ApiError as error:
                if error.status not in (403, 422):
                    raise
                with tolerating_races():
                    self._report(policy, namespace, "ReconcileFailed", str(error), ready=False)
        elif policy and legacy:
            with tolerating_races():
                self._run_legacy_operands(policy)
        elif namespace:
            with tolerating_races():
                self._serve_dra(namespace)

    def _describe(self, node: Node, policy: Json | None, operator_runs: bool, legacy_runs: bool) -> None:
        registered = self._cache.one("nodes", node.name)
        if registered is None:
            return
        labels = discovered_labels(node, self._cache)
        if operator_runs:
            labels.update({**operator_labels(registered, policy), **self._mig.labels(node, registered)})
            labels.update(inventory_labels(node, self._cache, self._surroundings))
        elif legacy_runs:
            labels.update(legacy_labels(node, registered, self._cache, self._surroundings))
        elif policy is None and not self._cache.all("daemonsets"):
            # The chart's last hook prunes what Node Feature Discovery wrote. The operator's own labels stay.
            stale = [key for key in labels_of(registered) if key.startswith(FEATURE) and key not in node.labels]
            labels.update(dict.fromkeys(stale))
        offered = offered_gpus(node, self._cache, self._surroundings) if policy else {}
        changed = {key: value for key, value in labels.items() if labels_of(registered).get(key) != value}
        if changed:
            # The version keeps a default from overwriting a label that a client has just set.
            metadata = {"labels": changed, "resourceVersion": registered["metadata"]["resourceVersion"]}
            self._api.patch(path_of(registered), {"metadata": metadata})
        offer(self._api, registered, "nvidia.com/", offered)

    def _os_tag(self) -> str | None:
        """The OS name and version of the first GPU node, or None if there is no GPU node."""
        for labels in map(labels_of, self._cache.all("nodes")):
            if labels.get(GPU_PRESENT) == "true":
                return "".join(labels.get(f"{FEATURE}system-os_release.{key}", "") for key in ("ID", "VERSION_ID"))
        return None

    def _run_operands(self, policy: Json, namespace: str) -> None:
        os_tag = self._os_tag()
        if not any(key.startswith(FEATURE) for node in self._cache.all("nodes") for key in labels_of(node)):
            self._report(policy, namespace, "NFDLabelsMissing", "No NFD labels found", ready=True)
        elif os_tag is None:
            self._report(policy, namespace, "NoGPUNodes", "No GPU node found, watching for new nodes", ready=True)
        else:
            self._provide_runtime_class(policy)
            wanted = daemon_sets(policy, namespace, os_tag)
            remove_all_but(self._api, self._cache, policy, wanted)
            unready = [name_of(it) for it in wanted if not roll_out(self._api, self._cache, it)]
            with tolerating_races():
                upgrade_policy = dig(policy, "spec", "driver", "upgradePolicy", default={})
                self._upgrades.reconcile(self._cache.one("daemonsets", DRIVER, namespace), upgrade_policy)
            self._validate_cuda(policy)
            if unready:
                self._report(policy, namespace, "OperandNotReady", f"states not ready: {unready}", ready=False)
            else:
                self._report(policy, namespace, "Reconciled", "All resources are reconciled", ready=True)

    def _run_legacy_operands(self, policy: Json) -> None:
        os_tag = self._os_tag()
        wanted = legacy_operator.daemon_sets(policy, os_tag) if os_tag else []
        unready = [it for it in wanted if not roll_out(self._api, self._cache, it)]
        self._api.set_status(policy, {"state": "notReady" if unready else "ready"})

    def _provide_runtime_class(self, policy: Json) -> None:
        wanted = (policy["metadata"]["uid"], runtime_class(policy["spec"]))
        if wanted[1] and wanted != self._runtime_class:
            self._api.apply(manifest("node.k8s.io/v1", "RuntimeClass", wanted[1], handler=wanted[1]))
        self._runtime_class = wanted

    def _serve_dra(self, namespace: str) -> None:
        """Only the verdict: no DRA driver is run. The kind is not watched, since few charts have it."""
        found = self._api.items("/apis/nvidia.com/v1alpha1/gpuclusters")
        if not found:
            self._cache.wake_in(1)
        for gpu_cluster in found:
            self._report(gpu_cluster, namespace, "Reconciled", "All resources are reconciled", ready=True)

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
