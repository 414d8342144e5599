"""Why a pod is not healthy, in words for a message."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.documents import Json, condition, dig, explanation, name_of

LOG_LINES_SHOWN = 5
HARMLESS_WAITS = ("PodInitializing", "ContainerCreating")
PROBE_LABEL = "gpuops.vsphere/probe"
# A drain leaves their pods alone.
NODE_BOUND = ("DaemonSet", "Node")


def controller_of(pod: Json) -> Json:
    return next((owner for owner in dig(pod, "metadata", "ownerReferences") or () if owner.get("controller")), {})


def pod_path(pod: Json) -> str:
    return f"{pod['metadata']['namespace']}/{name_of(pod)}"


def pod_trouble(pod: Json) -> str:
    status = pod.get("status") or {}
    for container in (*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())):
        waiting, ended = dig(container, "state", "waiting"), dig(container, "state", "terminated")
        if waiting and waiting.get("reason") not in HARMLESS_WAITS:
            return f"{container['name']}: {explanation(waiting)}"
        if ended and ended.get("exitCode"):
            return f"{container['name']}: exit code {ended['exitCode']}, {explanation(ended) or 'no reason given'}"
    return explanation(status) or explanation(condition(pod, "PodScheduled")) or str(status.get("phase", "Pending"))


def troubled_container(pod: Json) -> str | None:
    statuses = (*(dig(pod, "status", "initContainerStatuses") or ()), *(dig(pod, "status", "containerStatuses") or ()))
    unwell = (item for item in statuses if not item.get("ready") and dig(item, "state", "terminated", "exitCode") != 0)
    return next((item["name"] for item in unwell), None)


def evidence_parts(log: str, events: Sequence[str]) -> list[str]:
    lines = " | ".join(log.strip().splitlines()[-LOG_LINES_SHOWN:])
    return [*(f"event {event}" for event in events), *([f"log: {lines}"] if lines else [])]
