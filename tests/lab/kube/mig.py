"""The MIG manager: it divides a node's GPUs as the label nvidia.com/mig.config asks."""

from __future__ import annotations

import time

from .api import Api
from .containers import MIG_MANAGER, ready_pod
from .controller import Controller
from .machine import Node, Surroundings
from .objects import Json, env_of, is_deleting, labels_of, path_of
from .pod_status import has_ended, requested_gpus

CONFIG, STATE, DISABLED = "nvidia.com/mig.config", "nvidia.com/mig.config.state", "all-disabled"
STAGE_SECONDS = 0.4


def layout_of(config: str, node: Node) -> dict[str, int] | None:
    """Slices of one GPU by profile; None if the card cannot be divided that way."""
    profiles = node.mig_profiles
    if config == DISABLED:
        return {}
    if config == "all-balanced":
        smallest = {profile[0]: profile for profile in reversed(profiles)}
        return {smallest[size]: count for size, count in (("1", 2), ("2", 1), ("3", 1)) if size in smallest}
    profile = config.removeprefix("all-")
    return {profile: profiles[profile]} if config.startswith("all-") and profile in profiles else None


class MigManagers:
    def __init__(self, api: Api, cache: Controller, surroundings: Surroundings) -> None:
        self._api = api
        self._cache = cache
        self._surroundings = surroundings
        # By manager pod: the configuration that it works on, and since when. A new pod starts afresh.
        self._begun: dict[str, tuple[str, float]] = {}
        self._results: dict[str, str] = {}

    def labels(self, node: Node, registered: Json) -> dict[str, str]:
        manager = ready_pod(self._cache, node.name, {"app": MIG_MANAGER})
        config = labels_of(registered).get(CONFIG)
        if not manager or config is None:
            return {}
        uid = manager["metadata"]["uid"]
        if self._begun.get(uid, ("", 0))[0] != config:
            self._begun[uid] = (config, time.monotonic())
            self._results.pop(uid, None)
        return {STATE: self._results.get(uid) or self._advance(node, manager)}

    def _advance(self, node: Node, manager: Json) -> str:
        uid, faults = manager["metadata"]["uid"], self._surroundings.faults
        config, since = self._begun[uid]
        layout = layout_of(config, node)
        if layout == self._surroundings.mig_layouts.get(node.name, {}):
            return self._results.setdefault(uid, "success")
        needs_reboot = node.is_in(faults.mig_needs_reboot)
        reboots = needs_reboot and env_of(manager["spec"]["containers"][0]).get("WITH_REBOOT") == "true"
        stages = ("pending", "rebooting") if reboots else ("pending",)
        stage = int((time.monotonic() - since) / STAGE_SECONDS)
        if stage < len(stages):
            self._cache.wake_in(STAGE_SECONDS)
            return stages[stage]
        if layout is None or node.is_in(faults.mig_fails) or (needs_reboot and not reboots):
            return self._results.setdefault(uid, "failed")
        self._stop_gpu_pods(node)
        self._surroundings.mig_layouts[node.name] = layout
        return self._results.setdefault(uid, "success")

    def _stop_gpu_pods(self, node: Node) -> None:
        for pod in self._cache.all("pods"):
            running = pod["spec"].get("nodeName") == node.name and not has_ended(pod) and not is_deleting(pod)
            if running and requested_gpus(pod):
                self._api.delete(path_of(pod))
