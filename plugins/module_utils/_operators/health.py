"""Whether the GPU Operator and the pods that it runs are healthy."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._core.documents import Json, condition, dig, explanation, holds, is_terminating, label, name_of
from .._core.text import natural_key
from .._kube.pods import pod_trouble

OWN_NAME = re.compile(r"^(nvidia-|gpu-operator|gpu-feature-discovery)|node-feature-discovery")
DRIVER_PREFIXES = ("nvidia-driver-", "nvidia-gpu-driver-", "nvidia-vgpu-driver-")
# Where the operator itself and where its operands ran before version 1.9.
LEGACY_NAMESPACES = ("default", "gpu-operator-resources")


@dataclass(frozen=True)
class OperatorState:
    """The ClusterPolicy, or the GPUCluster that takes its place with DRA, and what runs in its namespace."""

    policy: Json
    namespace: str | None
    pods: Sequence[Json] = ()
    daemon_sets: Sequence[Json] = ()

    @property
    def uses_dra(self) -> bool:
        return self.policy.get("kind") == "GPUCluster"

    @property
    def runtime_class(self) -> str | None:
        """What the operator gives its own pods that need a GPU."""
        own = (
            pod for pod in self.pods if name_of(pod).startswith(("nvidia-operator-validator", "nvidia-device-plugin"))
        )
        return next(filter(None, (dig(pod, "spec", "runtimeClassName") for pod in own)), None)

    @property
    def driver_version(self) -> str | None:
        version: str | None = dig(self.policy, "spec", "driver", "version")
        return version

    @property
    def sees_no_gpu(self) -> bool:
        return condition(self.policy, "Ready").get("reason") == "NoGPUNodes"

    @property
    def runs_a_driver(self) -> bool:
        return bool(self.driver_pods)

    @property
    def driver_pods(self) -> dict[str, Json]:
        """The ready ones, by node."""
        ready = [pod for pod in self.pods if name_of(pod).startswith(DRIVER_PREFIXES) and holds(pod, "Ready")]
        return {dig(pod, "spec", "nodeName"): pod for pod in ready if not is_terminating(pod)}


def operator_namespace(policy: Json) -> str | None:
    from_helm = dig(policy, "metadata", "annotations", "meta.helm.sh/release-namespace")
    namespace: str | None = dig(policy, "status", "namespace") or from_helm
    return namespace


def sick_pods(state: OperatorState | None, node: str | None = None) -> list[Json]:
    pods = filter(_is_standing_pod, state.pods if state else ())
    sick = [pod for pod in pods if not holds(pod, "Ready") and node in (None, dig(pod, "spec", "nodeName"))]
    # Every other operand waits for the driver, so the driver's problem is listed first.
    return sorted(sick, key=lambda pod: (not name_of(pod).startswith(DRIVER_PREFIXES), natural_key(name_of(pod))))


def operator_problems(state: OperatorState | None, node: str | None = None) -> list[str]:
    """Empty when all is well. With `node`, only the pods on that node are judged."""
    if state is None:
        return ["there is no ClusterPolicy"]
    sick = sick_pods(state, node)
    problems = [f"pod {name_of(pod)}{_on_node(pod)} is not ready ({pod_trouble(pod)})" for pod in sick]
    if node is not None:
        return problems
    if not any(_is_controller(pod) for pod in state.pods if _is_standing_pod(pod)):
        problems.append("the operator's own pod is not running")
    if _has_outdated_driver(state):
        problems.append("the driver's DaemonSet does not yet have the declared driver version and licence")
    if _has_outdated_plugin(state):
        problems.append("the device plugin's DaemonSet does not yet have the declared configuration")
    return [*problems, *([] if sick else _rollouts(state.daemon_sets)), *_policy_problems(state.policy)]


def _on_node(pod: Json) -> str:
    node = dig(pod, "spec", "nodeName")
    return f" on {node}" if node else ""


def _is_standing_pod(pod: Json) -> bool:
    """Not a finished check, a hook or an evicted leftover."""
    owners = {owner.get("kind") for owner in dig(pod, "metadata", "ownerReferences") or ()}
    phase = dig(pod, "status", "phase")
    is_over = phase == "Succeeded" or (phase == "Failed" and "ReplicaSet" in owners) or is_terminating(pod)
    return bool(OWN_NAME.search(name_of(pod))) and "Job" not in owners and not is_over


def _is_controller(pod: Json) -> bool:
    is_named_so = name_of(pod).startswith("gpu-operator-") and "node-feature-discovery" not in name_of(pod)
    return label(pod, "app") == "gpu-operator" or is_named_so


def _has_outdated_driver(state: OperatorState) -> bool:
    """For a moment after an upgrade, the ClusterPolicy's `ready` is still the verdict on the old driver."""
    licensing = dig(state.policy, "spec", "driver", "licensingConfig") or {}
    licence = licensing.get("secretName") or licensing.get("configMapName")
    for daemon_set in state.daemon_sets:
        if name_of(daemon_set) == "nvidia-driver-daemonset":
            pod = dig(daemon_set, "spec", "template", "spec") or {}
            has_version = any((state.driver_version or "") in item["image"] for item in pod.get("containers", ()))
            mounted = [
                dig(item, "secret", "secretName") or dig(item, "configMap", "name") for item in pod.get("volumes", ())
            ]
            return not has_version or bool(licence and licence not in mounted)
    return False


def _has_outdated_plugin(state: OperatorState) -> bool:
    config = dig(state.policy, "spec", "devicePlugin", "config", "name")
    plugins = [item for item in state.daemon_sets if name_of(item) == "nvidia-device-plugin-daemonset"]
    volumes = [volume for item in plugins for volume in dig(item, "spec", "template", "spec", "volumes") or ()]
    return bool(config and plugins) and config not in (dig(volume, "configMap", "name") for volume in volumes)


def _rollouts(daemon_sets: Sequence[Json]) -> Iterator[str]:
    for daemon_set in daemon_sets:
        status = daemon_set.get("status") or {}
        wanted = status.get("desiredNumberScheduled", 0)
        done = min(status.get("numberReady", 0), status.get("updatedNumberScheduled", 0))
        is_stale = status.get("observedGeneration", 0) < daemon_set["metadata"].get("generation", 0)
        if OWN_NAME.search(name_of(daemon_set)) and (is_stale or done < wanted):
            yield f"DaemonSet {name_of(daemon_set)} has {done} of {wanted} pods ready and up to date"


def _policy_problems(policy: Json) -> Iterator[str]:
    state, ready = dig(policy, "status", "state"), condition(policy, "Ready")
    generation, kind = policy["metadata"].get("generation", 0), policy.get("kind", "ClusterPolicy")
    if state != "ready":
        error = explanation(condition(policy, "Error")) if holds(policy, "Error") else ""
        yield f"the {kind} is {state or 'not yet seen by the operator'}" + (f" ({error})" if error else "")
    elif ready.get("reason") == "NFDLabelsMissing":
        yield "Node Feature Discovery has not labelled any node"
    elif ready.get("observedGeneration", generation) < generation:
        yield "the operator has not yet acted on the latest change"
