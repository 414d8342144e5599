"""The upgrade controller of both operators, after pkg/upgrade of NVIDIA/k8s-operator-libs."""

from __future__ import annotations

import math

from .api import Api, ApiError, tolerating_races
from .controller import Controller
from .daemon_sets import template_hash
from .objects import Json, dig, has_condition, is_deleting, labels_of, name_of, namespace_of, path_of

DONE, REQUIRED, FAILED = "upgrade-done", "upgrade-required", "upgrade-failed"
DELETING, DRAINING, RESTARTING = "pod-deletion-required", "drain-required", "pod-restart-required"
TOO_MANY_REQUESTS = 429
RETRY_SECONDS = 0.25


class NodeUpgrades:
    """`driver` is gpu or ofed. Only the GPU Operator deletes the pods that use its devices before it drains."""

    def __init__(self, api: Api, cache: Controller, driver: str) -> None:
        self._api = api
        self._cache = cache
        self._driver = driver
        self._label = f"nvidia.com/{driver}-driver-upgrade-state"
        self._was_cordoned = f"nvidia.com/{driver}-driver-upgrade.node-initial-state.unschedulable"

    def reconcile(self, daemon_set: Json | None, policy: Json) -> None:
        if not daemon_set or not policy.get("autoUpgrade"):
            for node in self._cache.all("nodes"):
                if self._label in labels_of(node):
                    self._move(node, None)
            return
        if daemon_set["status"].get("observedGeneration") != daemon_set["metadata"]["generation"]:
            return
        selector = daemon_set["spec"]["selector"]["matchLabels"]
        pods = [pod for pod in self._cache.all("pods") if selector.items() <= labels_of(pod).items()]
        pairs = [(self._cache.one("nodes", pod["spec"].get("nodeName", "")), pod) for pod in pods]
        managed = sorted(((node, pod) for node, pod in pairs if node), key=lambda pair: name_of(pair[0]))
        if len(managed) != daemon_set["status"]["desiredNumberScheduled"]:
            return
        slots = self._slots([node for node, pod in managed], policy)
        for node, pod in managed:
            is_current = template_hash(pod) == template_hash(daemon_set["spec"]["template"])
            is_skipped = labels_of(node).get(f"nvidia.com/{self._driver}-driver-upgrade.skip") == "true"
            if self._state(node) != REQUIRED:
                self._advance(node, pod, is_current, policy)
            elif not is_skipped and (slots > 0 or dig(node, "spec", "unschedulable")):
                slots -= 1
                self._move(node, DELETING if self._driver == "gpu" else DRAINING, spec={"unschedulable": True})

    def _state(self, node: Json) -> str | None:
        return labels_of(node).get(self._label)

    def _slots(self, nodes: list[Json], policy: Json) -> int:
        limit = str(policy.get("maxUnavailable", "100%"))
        most = math.ceil(len(nodes) * int(limit[:-1]) / 100) if limit.endswith("%") else int(limit)
        down = sum(bool(dig(node, "spec", "unschedulable")) or not has_condition(node, "Ready") for node in nodes)
        under_way = sum(self._state(node) not in (None, DONE, REQUIRED) for node in nodes)
        return min((policy.get("maxParallelUpgrades", 1) or len(nodes)) - under_way, most - down)

    def _advance(self, node: Json, pod: Json, is_current: bool, policy: Json) -> None:
        state, drain = self._state(node), policy.get("drain") or {}
        if state in (None, DONE) and not is_current:
            noted = {self._was_cordoned: "true"} if dig(node, "spec", "unschedulable") else {}
            self._move(node, REQUIRED, annotations=noted)
        elif state is None:
            self._move(node, DONE)
        elif state == DELETING:
            users = [it for it in self._pods_on(node) if _uses_gpu(it)]
            # The controller counts a DaemonSet's pod among those to delete, and kubectl's drain then skips it.
            evicted = not any(map(_is_daemon, users)) and self._evict(users, policy.get("podDeletion") or {})
            if evicted is None:
                self._cache.wake_in(RETRY_SECONDS)
            else:
                self._move(node, RESTARTING if evicted else DRAINING if drain.get("enable") else FAILED)
        elif state == DRAINING:
            skip = f"nvidia.com/{self._driver}-driver-upgrade-drain.skip"
            pods = [it for it in self._pods_on(node) if not _is_daemon(it) and labels_of(it).get(skip) != "true"]
            evicted = not drain.get("enable") or self._evict(pods, drain)
            if evicted is None:
                self._cache.wake_in(RETRY_SECONDS)
            else:
                self._move(node, RESTARTING if evicted else FAILED)
        elif state in (RESTARTING, FAILED) and is_current and has_condition(pod, "Ready"):
            stays = dig(node, "metadata", "annotations", self._was_cordoned)
            self._move(node, DONE, {} if stays else {"unschedulable": None}, {self._was_cordoned: None})
        elif state == RESTARTING and not is_current and not is_deleting(pod):
            self._api.text(path_of(pod), "DELETE")
        elif state == RESTARTING and is_current and _keeps_crashing(pod):
            self._move(node, FAILED)

    def _pods_on(self, node: Json) -> list[Json]:
        here = [pod for pod in self._cache.all("pods") if pod["spec"].get("nodeName") == name_of(node)]
        return [pod for pod in here if pod["status"].get("phase") in ("Pending", "Running")]

    def _evict(self, pods: list[Json], allowed: Json) -> bool | None:
        """As kubectl drain does, it evicts none if one needs a flag that is not given. None means not yet."""
        for pod in pods:
            has_empty_dir = any("emptyDir" in volume for volume in pod["spec"].get("volumes", []))
            if (has_empty_dir and not allowed.get("deleteEmptyDir")) or not (_controller(pod) or allowed.get("force")):
                return False
        for pod in pods:
            metadata = {"name": name_of(pod), "namespace": namespace_of(pod)}
            try:
                with tolerating_races():
                    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata}
                    self._api.create(f"{path_of(pod)}/eviction", eviction)
            except ApiError as error:
                if error.status != TOO_MANY_REQUESTS:
                    raise
                budgets = self._api.items(f"/apis/policy/v1/namespaces/{namespace_of(pod)}/poddisruptionbudgets")
                return None if any(_may_allow_soon(it.get("status", {})) for it in budgets) else False
        return True

    def _move(self, node: Json, state: str | None, spec: Json | None = None, annotations: Json | None = None) -> None:
        metadata = {"labels": {self._label: state}, "annotations": annotations or {}}
        metadata["resourceVersion"] = node["metadata"]["resourceVersion"]
        self._api.patch(path_of(node), {"metadata": metadata, "spec": spec or {}})


def _may_allow_soon(budget: Json) -> bool:
    return bool(budget.get("disruptionsAllowed")) or budget.get("currentHealthy", 0) < budget.get("expectedPods", 0)


def _controller(pod: Json) -> Json | None:
    return next((it for it in dig(pod, "metadata", "ownerReferences", default=[]) if it.get("controller")), None)


def _is_daemon(pod: Json) -> bool:
    return dig(_controller(pod), "kind") == "DaemonSet"


def _uses_gpu(pod: Json) -> bool:
    limits = (name for it in pod["spec"]["containers"] for name in dig(it, "resources", "limits", default={}))
    return any(name.startswith(("nvidia.com/gpu", "nvidia.com/mig-")) for name in limits)


def _keeps_crashing(pod: Json) -> bool:
    return any(it["restartCount"] and not it["ready"] for it in pod["status"].get("containerStatuses", []))
