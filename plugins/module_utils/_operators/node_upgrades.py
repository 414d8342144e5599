"""How both operators bring a new driver to their nodes, one by one, and what stops them.

The rules are those of NVIDIA's upgrade controller (k8s-operator-libs), which evicts pods as kubectl drain does.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .._core.documents import Json, dig, holds, is_terminating, label, name_of
from .._core.errors import PreconditionFailed, TaskFailed
from .._core.text import listing, natural_key
from .._kube.gpu_node import is_drained, uses_gpu
from .._kube.pods import NODE_BOUND, controller_of, pod_path
from .health import DRIVER_PREFIXES

DONE, REQUIRED, FAILED = "upgrade-done", "upgrade-required", "upgrade-failed"


@dataclass(frozen=True)
class Driver:
    """`setting` is where a task gives the upgrade policy."""

    key: str
    daemon_set_prefixes: tuple[str, ...]
    setting: str

    @property
    def state_label(self) -> str:
        return f"nvidia.com/{self.key}-driver-upgrade-state"

    @property
    def skip_label(self) -> str:
        return f"nvidia.com/{self.key}-driver-upgrade.skip"


GPU_DRIVER = Driver("gpu", DRIVER_PREFIXES, "values.driver.upgradePolicy")
NIC_DRIVER = Driver("ofed", ("mofed-",), "policy.ofedDriver.upgradePolicy")


@dataclass(frozen=True)
class DriverNode:
    """A node that has a pod of the driver. `is_down` is cordoned or not Ready.

    A node that an interrupted rollout drained is not down, because the hosts stage uncordons it before this one runs.
    """

    name: str
    state: str | None = None
    is_outdated: bool = False
    is_down: bool = False
    is_skipped: bool = False

    @property
    def is_stuck(self) -> bool:
        """The controller leaves this state only for a new pod, which it does not start."""
        return self.state == FAILED and self.is_outdated

    @property
    def needs_retry(self) -> bool:
        return self.is_stuck and not self.is_skipped


@dataclass(frozen=True)
class Workloads:
    """Pods that have not finished, less those that the controller waits for. `drained` are those that a drain takes."""

    pods: Sequence[Json] = ()
    drained: Sequence[Json] = ()


def driver_nodes(
    driver: Driver, nodes: Iterable[Json], pods: Iterable[Json], daemon_sets: Iterable[Json]
) -> list[DriverNode]:
    own = {
        item["metadata"]["uid"]: item for item in daemon_sets if name_of(item).startswith(driver.daemon_set_prefixes)
    }
    outdated = {
        dig(pod, "spec", "nodeName"): _is_outdated(pod, own[controller_of(pod)["uid"]])
        for pod in pods
        if controller_of(pod).get("uid") in own
    }
    found = [
        DriverNode(
            name=name_of(node),
            state=label(node, driver.state_label),
            is_outdated=outdated[name_of(node)],
            is_down=not is_drained(node) and (bool(dig(node, "spec", "unschedulable")) or not holds(node, "Ready")),
            is_skipped=label(node, driver.skip_label) == "true",
        )
        for node in nodes
        if name_of(node) in outdated
    ]
    return sorted(found, key=lambda node: natural_key(node.name))


def drains(policy: Json) -> bool:
    """The NicClusterPolicy's default for `enable` is true, and the GPU Operator's chart always gives it."""
    return policy.get("drain") is not None and bool(policy["drain"].get("enable", True))


def restart_line(
    driver: Driver, nodes: Sequence[DriverNode], due: Sequence[DriverNode], policy: Json, workloads: Workloads
) -> str:
    """Names the nodes that restart and the pods that stop. Raises if the controller could not upgrade all of `due`."""
    _refuse_too_many_unavailable(driver, nodes, due, policy)
    stopped: list[str] = []
    blocking, keys = [], set()
    for node in due:
        key, pods = _evicted(driver, node.name, policy, workloads)
        stopped += map(pod_path, pods)
        for pod in pods:
            if reasons := _objections(pod, policy.get(key) or {}):
                blocking.append(f"{pod_path(pod)} on {node.name} ({', '.join(reasons)})")
                keys.add(key)
    if blocking:
        raise PreconditionFailed(
            f"The operator would not evict {', '.join(blocking)}, so the upgrade would fail and leave the node "
            f"cordoned in the state {FAILED}. Stop these pods, or allow their eviction under "
            f"{' and '.join(f'{driver.setting}.{key}' for key in sorted(keys))}. There, force: true evicts pods that "
            "have no controller, and nothing recreates them. deleteEmptyDir: true evicts pods that have emptyDir "
            "volumes, and their data is lost."
        )
    line = f"restart the driver on {', '.join(node.name for node in due)}"
    return f"{line}, which stops {', '.join(stopped)}" if stopped else line


def upgrades_pending(driver: Driver, nodes: Sequence[DriverNode], policy: Json) -> list[str]:
    outdated = [node.name for node in nodes if node.is_outdated]
    if not policy.get("autoUpgrade"):
        by_hand = f"{driver.setting}.autoUpgrade is off, so the old driver stays on {listing(outdated)} until you"
        return [f"{by_hand} delete its pods"] if outdated else []
    # Nodes that are being upgraded come first, since the others only wait for them.
    unfinished = sorted((node for node in nodes if node.state not in (None, DONE)), key=lambda it: it.state == REQUIRED)
    states = [
        f"{node.name} is in the state {node.state}" + (f" and labelled {driver.skip_label}" if node.is_skipped else "")
        for node in unfinished
    ]
    return states or ([f"the old driver still runs on {listing(outdated)}"] if outdated else [])


def stuck_upgrade(driver: Driver, node: DriverNode, policy: Json, workloads: Workloads) -> TaskFailed:
    key, pods = _evicted(driver, node.name, policy, workloads)
    objections = {pod_path(pod): _objections(pod, policy.get(key) or {}) for pod in pods}
    named = [f"{path} ({', '.join(reasons)})" for path, reasons in objections.items() if reasons]
    if named:
        cause = f" The operator does not evict {', '.join(named)}."
    else:
        cause = f" A PodDisruptionBudget may be blocking the eviction of {listing(objections)}." if objections else ""
    unlabel = f"remove its label {driver.skip_label} and " if node.is_skipped else ""
    return TaskFailed(
        f"The node {node.name} is cordoned in the state {FAILED}, and still has the old driver.{cause} When its pods "
        f"can be evicted, {unlabel}run the task again with allow_driver_restart: true."
    )


def _evicted(driver: Driver, node: str, policy: Json, workloads: Workloads) -> tuple[str, list[Json]]:
    """The key of the policy that governs the eviction, and the pods."""

    def here(pods: Iterable[Json]) -> list[Json]:
        return [pod for pod in pods if dig(pod, "spec", "nodeName") == node and not is_terminating(pod)]

    users = list(filter(uses_gpu, here(workloads.pods))) if driver is GPU_DRIVER else []
    suffices = driver is GPU_DRIVER and not any(_objections(pod, policy.get("gpuPodDeletion") or {}) for pod in users)
    if suffices or not drains(policy):
        return "gpuPodDeletion", users
    return "drain", [pod for pod in here(workloads.drained) if controller_of(pod).get("kind") not in NODE_BOUND]


def _objections(pod: Json, allowed: Json) -> list[str]:
    kind = controller_of(pod).get("kind")
    has_empty_dir = any("emptyDir" in volume for volume in dig(pod, "spec", "volumes") or ())
    reasons = {
        f"it belongs to a {kind}": kind in NODE_BOUND,
        "no controller": kind is None and not allowed.get("force"),
        "an emptyDir volume": has_empty_dir and not allowed.get("deleteEmptyDir"),
    }
    return [reason for reason, applies in reasons.items() if applies]


def _refuse_too_many_unavailable(
    driver: Driver, nodes: Sequence[DriverNode], due: Sequence[DriverNode], policy: Json
) -> None:
    """The operator does not uncordon a node that someone else cordoned, and counts it against maxUnavailable."""
    limit = str(policy.get("maxUnavailable", "100%"))
    if not limit.removesuffix("%").isdecimal():
        return
    most = math.ceil(len(nodes) * int(limit[:-1]) / 100) if limit.endswith("%") else int(limit)
    down = [node.name for node in nodes if node.is_down and node.state in (None, DONE, REQUIRED)]
    if down and len(down) >= most and not all(node.is_down for node in due):
        raise PreconditionFailed(
            f"The operator would not restart the driver while {listing(down)} stays cordoned or not Ready, because "
            f"{driver.setting}.maxUnavailable is {limit}. Return the node to service, or raise that limit."
        )


def _is_outdated(pod: Json, daemon_set: Json) -> bool:
    """After a rollback a pod of an earlier generation may be up to date, which only the DaemonSet's count shows."""
    status = daemon_set.get("status") or {}
    generation = dig(daemon_set, "metadata", "annotations", "deprecated.daemonset.template.generation")
    is_behind = status.get("updatedNumberScheduled", 0) < status.get("desiredNumberScheduled", 0)
    return bool(is_behind and label(pod, "pod-template-generation") != generation)
