"""The pods that put work on a node's GPU, and what their end means."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from .._core.documents import Json, dig, merged
from .._core.errors import InvalidInput
from .._core.text import name_list, quoted_text, whole_number
from .._core.timestamps import parse_time
from .._gpu.branches import branch_of
from .._kube.gpu_node import FINISHED_PHASES, GpuNode
from .._kube.pods import PROBE_LABEL, evidence_parts, pod_trouble
from .images import mirrored

PASSED, FAILED, NOT_TESTED, EXCLUDED = "passed", "failed", "not_tested", "excluded"
BUSY = "every GPU is in use"
VECTORADD_IMAGE = "nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0-ubuntu22.04"
# What the operator of 2021 tested its own driver with.
OLD_VECTORADD_IMAGE = "nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda10.2"
FIRST_BRANCH_WITH_CUDA_12 = 525
LOAD_IMAGE = "docker.io/nvidia/samples:dcgmproftester-2.0.10-cuda11.0-ubuntu18.04"
HOPELESS_WAITS = ("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError")
NOBODY = 65534
# Small requests fit on a busy node. The limits are large enough for a CUDA context.
REQUESTS, LIMITS = {"cpu": "10m", "memory": "64Mi"}, {"cpu": "1", "memory": "2Gi"}


@dataclass(frozen=True)
class Probe:
    """Without a `success_line`, the exit code decides."""

    name: str
    title: str
    image: str
    seconds: int = 600
    success_line: str | None = None
    image_for_old_drivers: str | None = None
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    needs_sys_admin: bool = False


@dataclass(frozen=True)
class Place:
    """Where probes run. Only a quota that demands them gets CPU and memory figures: a LimitRange has its own."""

    namespace: str
    pull_secrets: Sequence[str] = ()
    runtime_class: str | None = None
    states_resources: bool = False


@dataclass(frozen=True)
class ProbeRun:
    """A probe pod as last seen, which is None if someone deleted it."""

    pod: Json | None
    log: str = ""
    events: Sequence[str] = ()


VECTORADD = Probe("vectoradd", "CUDA VectorAdd", VECTORADD_IMAGE, success_line="Test PASSED")


def declared_probes(params: Mapping[str, Any], registry: str | None) -> tuple[Probe, ...]:
    """In the order in which they run. An image that the task names is used as it is."""
    seconds = whole_number(params["probe_timeout"], "probe_timeout", 1)
    image = _image(params, "vectoradd_image")
    vectoradd = replace(
        VECTORADD,
        image=image or mirrored(VECTORADD_IMAGE, registry),
        image_for_old_drivers=None if image else mirrored(OLD_VECTORADD_IMAGE, registry),
        seconds=seconds,
    )
    duration = whole_number(params["load_test_seconds"], "load_test_seconds", 1)
    command = name_list(params["load_test_command"], "load_test_command") or ()
    load = Probe(
        name="load-test",
        title="load test",
        image=_image(params, "load_test_image") or mirrored(LOAD_IMAGE, registry),
        seconds=seconds + duration,
        command=tuple(command[0].split()) if isinstance(params["load_test_command"], str) else command,
        # 1004 keeps the tensor cores busy.
        args=("--no-dcgm-validation", "-t", "1004", "-d", str(duration)),
        needs_sys_admin=True,
    )
    return (vectoradd, load) if params["load_test"] else (vectoradd,)


def probe_manifest(name: str, run: str, node: GpuNode, probe: Probe, place: Place) -> Json:
    """The pod bypasses the scheduler, which might preempt another pod. Without SYS_ADMIN it passes `restricted`."""
    is_old = (branch_of(node.driver_version) or FIRST_BRANCH_WITH_CUDA_12) < FIRST_BRANCH_WITH_CUDA_12
    capabilities = {"add": ["SYS_ADMIN"]} if probe.needs_sys_admin else {"drop": ["ALL"]}
    compute = {"requests": REQUESTS, "limits": LIMITS} if place.states_resources else {}
    container = {
        "name": probe.name,
        "image": (is_old and probe.image_for_old_drivers) or probe.image,
        "command": list(probe.command),
        "args": list(probe.args),
        "resources": merged(compute, {"limits": {node.free_resource: "1"}}),
        "securityContext": {"allowPrivilegeEscalation": probe.needs_sys_admin, "capabilities": capabilities},
    }
    user = {} if probe.needs_sys_admin else {"runAsNonRoot": True, "runAsUser": NOBODY}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        # A sidecar would keep the pod from ending.
        "metadata": {"name": name, "labels": {PROBE_LABEL: run, "sidecar.istio.io/inject": "false"}},
        "spec": {
            **({"runtimeClassName": place.runtime_class} if place.runtime_class else {}),
            "nodeName": node.name,
            "restartPolicy": "Never",
            # Frees the GPU even if this run is killed.
            "activeDeadlineSeconds": probe.seconds,
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": False,
            "tolerations": [{"operator": "Exists"}],
            "imagePullSecrets": [{"name": secret} for secret in place.pull_secrets],
            "securityContext": {**user, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
        },
    }


def has_ended(pod: Json | None) -> bool:
    waits = (dig(item, "state", "waiting", "reason") for item in dig(pod, "status", "containerStatuses") or ())
    return (
        pod is None or dig(pod, "status", "phase") in FINISHED_PHASES or any(wait in HOPELESS_WAITS for wait in waits)
    )


def is_abandoned(pod: Json, now: datetime) -> bool:
    """A probe that is well past its deadline was left by a run that was killed."""
    created = parse_time(pod["metadata"]["creationTimestamp"])
    return now - created > timedelta(seconds=pod["spec"].get("activeDeadlineSeconds", 0), minutes=5)


def verdict(run: ProbeRun, probe: Probe) -> tuple[str, str]:
    if run.pod is None:
        return FAILED, "the test pod was deleted before it ended"
    phase = dig(run.pod, "status", "phase")
    if phase == "Succeeded" and (probe.success_line or "") in run.log:
        return PASSED, f"{probe.title} passed"
    reason = str(dig(run.pod, "status", "reason"))
    if reason.startswith("OutOf"):
        lacking = reason.removeprefix("OutOf")
        return NOT_TESTED, BUSY if lacking.startswith("nvidia.com/") else f"the node is out of {lacking}"
    if phase == "Succeeded":
        cause = f"the pod ended without printing '{probe.success_line}'"
    elif has_ended(run.pod):
        cause = pod_trouble(run.pod)
    else:
        cause = f"no result within {probe.seconds} s: {pod_trouble(run.pod)}"
    return FAILED, "; ".join([cause, *evidence_parts(run.log, run.events)])


def _image(params: Mapping[str, Any], option: str) -> str | None:
    image = None if params[option] is None else quoted_text(params[option], option)
    if image and ("://" in image or len(image.split()) > 1):
        raise InvalidInput(f"{option}: '{image}' is not an image name such as registry.example.com/path:tag.")
    return image
