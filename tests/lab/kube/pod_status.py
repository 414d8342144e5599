"""The status, logs and warnings that a kubelet would report for a pod."""

from __future__ import annotations

import base64
from collections import Counter
from dataclasses import dataclass, field

from . import guest_driver
from .containers import Outcome, gpu_limits, outcome, runs_as_root
from .controller import Controller
from .machine import Surroundings
from .objects import Json, condition, dig, name_of, namespace_of, now, stamped
from .registry import pull_failure


@dataclass
class PodReport:
    status: Json = field(default_factory=dict)
    logs: dict[str, str] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)


def has_ended(pod: Json) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def requested_gpus(pod: Json) -> Counter[str]:
    return sum((Counter(gpu_limits(container)) for container in pod["spec"]["containers"]), Counter())


def rejection(pod: Json, registered: Json, in_use: Counter[str]) -> Json | None:
    """The status of a pod that bypassed the scheduler and does not fit."""
    for resource, count in requested_gpus(pod).items():
        capacity = int(dig(registered, "status", "allocatable", resource, default=0))
        if in_use[resource] + count > capacity:
            figures = f"requested: {count}, used: {in_use[resource]}, capacity: {capacity}"
            message = f"Pod was rejected: Node didn't have enough resource: {resource}, {figures}"
            return {**pod["status"], "phase": "Failed", "reason": f"OutOf{resource}", "message": message}
    return None


def report_on(pod: Json, cache: Controller, surroundings: Surroundings) -> PodReport:
    report = PodReport()
    spec = pod["spec"]
    started = pod["status"].get("startTime") or now()
    blocked = _is_held_back(pod, cache, surroundings, report)
    waiting = {"waiting": {"reason": "PodInitializing" if spec.get("initContainers") else "ContainerCreating"}}

    def status_of(container: Json, is_init: bool) -> Json:
        state = waiting if blocked else _start_failure(pod, container, cache, surroundings, report)
        if state:
            return _container_status(container, state)
        result = outcome(pod, container, is_init, cache, surroundings)
        report.logs[container["name"]] = result.log
        return _started_status(container, result, is_init, spec["restartPolicy"], started)

    inits = []
    for container in spec.get("initContainers", []):
        inits.append(status_of(container, True))
        blocked = blocked or not inits[-1]["ready"]
    mains = [status_of(container, False) for container in spec["containers"]]
    ready = all(entry["ready"] for entry in mains)
    conditions = [
        condition("Initialized", all(entry["ready"] for entry in inits)),
        condition("Ready", ready, "" if ready else "ContainersNotReady"),
        condition("ContainersReady", ready, "" if ready else "ContainersNotReady"),
        condition("PodScheduled", True),
    ]
    report.status = {
        **pod["status"],
        "phase": _phase(mains),
        "startTime": started,
        "conditions": [
            {**entry, "lastProbeTime": None} for entry in stamped(conditions, pod["status"].get("conditions", []))
        ],
        "containerStatuses": mains,
        **({"initContainerStatuses": inits} if inits else {}),
    }
    return report


def _is_held_back(pod: Json, cache: Controller, surroundings: Surroundings, report: PodReport) -> bool:
    # A pod that has its files keeps them, whatever becomes of their source.
    for volume in [] if pod["metadata"]["uid"] in surroundings.mounted else pod["spec"].get("volumes", []):
        problem = _mount_problem(volume, namespace_of(pod), cache)
        if problem:
            report.warnings["FailedMount"] = f'MountVolume.SetUp failed for volume "{volume["name"]}" : {problem}'
            return True
    if pod["metadata"]["uid"] not in surroundings.mounted:
        volumes = pod["spec"].get("volumes", [])
        surroundings.mounted[pod["metadata"]["uid"]] = {
            it["name"]: _files(it, namespace_of(pod), cache) for it in volumes
        }
    names = [name_of(pod), *(container["image"] for container in pod["spec"]["containers"])]
    return any(part in name for part in surroundings.faults.never_start for name in names)


def _mount_problem(volume: Json, namespace: str, cache: Controller) -> str | None:
    for key, kind, name_key in (("secret", "secret", "secretName"), ("configMap", "configmap", "name")):
        source = volume.get(key)
        if not source or source.get("optional"):
            continue
        found = cache.one(f"{kind}s", source[name_key], namespace)
        if found is None:
            return f'{kind} "{source[name_key]}" not found'
        for item in source.get("items", []):
            if item["key"] not in {**found.get("data", {}), **found.get("binaryData", {})}:
                return f"references non-existent {kind} key: {item['key']}"
    return None


def _files(volume: Json, namespace: str, cache: Controller) -> dict[str, str]:
    secret = cache.one("secrets", dig(volume, "secret", "secretName"), namespace) or {}
    config_map = cache.one("configmaps", dig(volume, "configMap", "name"), namespace) or {}
    encoded = {**secret.get("data", {}), **config_map.get("binaryData", {})}
    files = {key: base64.b64decode(value or "").decode(errors="replace") for key, value in encoded.items()}
    files.update(config_map.get("data", {}))
    items = dig(volume, "secret", "items") or dig(volume, "configMap", "items")
    return {item["path"]: files.get(item["key"], "") for item in items} if items else files


def _start_failure(
    pod: Json, container: Json, cache: Controller, surroundings: Surroundings, report: PodReport
) -> Json | None:
    image = container["image"]
    names = [entry.get("name", "") for entry in pod["spec"].get("imagePullSecrets", [])]
    failure = pull_failure(image, {name: cache.one("secrets", name, namespace_of(pod)) for name in names}, surroundings)
    if container["name"] == guest_driver.CONTAINER and surroundings.nodes[pod["spec"]["nodeName"]].os != "ubuntu":
        failure = f"{image}: not found"
    if failure:
        report.warnings["Failed"] = f'Failed to pull image "{image}": {failure}'
        message = f'Back-off pulling image "{image}": ErrImagePull: {failure}'
        return {"waiting": {"reason": "ImagePullBackOff", "message": message}}
    security = {**pod["spec"].get("securityContext", {}), **container.get("securityContext", {})}
    if security.get("runAsNonRoot") and not security.get("runAsUser") and runs_as_root(image):
        message = "container has runAsNonRoot and image will run as root"
        report.warnings["Failed"] = f"Error: {message}"
        return {"waiting": {"reason": "CreateContainerConfigError", "message": message}}
    return None


def _started_status(container: Json, result: Outcome, is_init: bool, restart_policy: str, started: str) -> Json:
    if result.exit_code is None:
        return _container_status(container, {"running": {"startedAt": started}}, ready=not is_init, started=True)
    reason = "Error" if result.exit_code else "Completed"
    ended = {
        "terminated": {"exitCode": result.exit_code, "reason": reason, "startedAt": started, "finishedAt": started}
    }
    if result.exit_code == 0 or restart_policy == "Never":
        return _container_status(container, ended, ready=is_init and result.exit_code == 0)
    message = f"back-off 5m0s restarting failed container={container['name']}"
    state = {"waiting": {"reason": "CrashLoopBackOff", "message": message}}
    return _container_status(container, state, lastState=ended, restartCount=7)


def _container_status(container: Json, state: Json, **details: object) -> Json:
    identity = {"name": container["name"], "image": container["image"], "imageID": ""}
    return {**identity, "state": state, "lastState": {}, "ready": False, "started": False, "restartCount": 0, **details}


def _phase(statuses: list[Json]) -> str:
    if any("waiting" in entry["state"] and not entry["lastState"] for entry in statuses):
        return "Pending"
    if not all("terminated" in entry["state"] for entry in statuses):
        return "Running"
    return "Failed" if any(entry["state"]["terminated"]["exitCode"] for entry in statuses) else "Succeeded"
