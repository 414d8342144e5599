"""What counts as proof that a cluster's GPUs work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any

from .documents import Json, dig
from .errors import InvalidInput, PreconditionFailed, TaskFailed
from .gpu_node import FINISHED_PHASES, GpuNode
from .operator_health import OperatorState, operator_problems, pod_trouble
from .plan import Unmet
from .text import counted, dns_label, listing, name_list, quoted_text, whole_number

PASSED, FAILED, NOT_TESTED = "passed", "failed", "not_tested"
PROBE_LABEL = "gpuops.vsphere/probe"
SUCCESS_LINE = "Test PASSED"
BUSY = "every GPU is in use"
CORDONED = "the node is cordoned"
NO_OPERATOR = Unmet("operator", "gpu-operator", "The GPU Operator is not installed. gpu_operator installs it.")
HOPELESS_WAITS = ("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError")
NOBODY = 65534
LOG_LINES_SHOWN = 5


@dataclass(frozen=True)
class Expectation:
    image: str
    nodes: int = 1
    gpus: int = 1
    busy_fails: bool = False
    namespace: str | None = None
    pull_secrets: tuple[str, ...] = ()
    timeout: int = 1800
    probe_timeout: int = 600


@dataclass(frozen=True)
class Survey:
    operator: OperatorState | None
    nodes: Sequence[GpuNode]


@dataclass(frozen=True)
class ProbeRun:
    """A probe pod as last seen, which is None if someone deleted it."""

    pod: Json | None
    log: str = ""
    events: Sequence[str] = ()


def expectation(params: Mapping[str, Any]) -> Expectation:
    image = quoted_text(params["vectoradd_image"], "vectoradd_image")
    if "://" in image or len(image.split()) > 1:
        raise InvalidInput(f"vectoradd_image: '{image}' is not an image name such as registry.example.com/path:tag.")
    return Expectation(
        image=image,
        nodes=whole_number(params["expected_nodes"], "expected_nodes", 1),
        gpus=whole_number(params["expected_gpus"], "expected_gpus", 1),
        busy_fails=params["busy_nodes"] == "fail",
        namespace=None if params["namespace"] is None else dns_label(params["namespace"], "namespace"),
        pull_secrets=name_list(params["image_pull_secrets"], "image_pull_secrets") or (),
        timeout=whole_number(params["timeout"], "timeout", 1),
        probe_timeout=whole_number(params["probe_timeout"], "probe_timeout", 1),
    )


def faults(survey: Survey) -> list[str]:
    """What is broken. A cordoned node is someone's work in progress, not a fault."""
    broken = [
        f"node {node.name} {_node_fault(node)}" for node in survey.nodes if node.schedulable and _node_fault(node)
    ]
    return [*operator_problems(survey.operator), *broken]


def shortfall(survey: Survey, expected: Expectation) -> str | None:
    """A ready ClusterPolicy says nothing about this: it is also ready when there is no GPU at all."""
    working = [node for node in survey.nodes if not _node_fault(node)]
    gpus = sum(node.gpus for node in working)
    if len(working) >= expected.nodes and gpus >= expected.gpus:
        return None
    hint = "" if survey.nodes else " (no node shows NVIDIA hardware: check the VM class of the GPU pool)"
    return (
        f"found {counted(len(working), 'GPU node')} with {counted(gpus, 'GPU')}, expected at least "
        f"{counted(expected.nodes, 'node')} and {counted(max(expected.gpus, expected.nodes), 'GPU')}{hint}"
    )


def pending(survey: Survey, expected: Expectation) -> str | None:
    missing = shortfall(survey, expected)
    return listing([*([missing] if missing else []), *faults(survey)], limit=6) or None


def obstacle(node: GpuNode) -> str | None:
    """Why a healthy node gets no probe."""
    if not node.schedulable:
        return CORDONED
    return None if node.free_resource else BUSY


def unprobed_rows(survey: Survey, why: str) -> list[Json]:
    rows = []
    for node in survey.nodes:
        fault = _node_fault(node) if node.schedulable else None
        pods = operator_problems(survey.operator, node.name) if survey.operator else []
        problems = [*([f"the node {fault}"] if fault else []), *pods[:1]]
        rows.append(
            _row(node, FAILED, "; ".join(problems)) if problems else _row(node, NOT_TESTED, obstacle(node) or why)
        )
    return rows


def probed_rows(survey: Survey, runs: Mapping[str, ProbeRun], expected: Expectation) -> list[Json]:
    return [
        _row(node, *_verdict(runs[node.name], expected))
        if node.name in runs
        else _row(node, NOT_TESTED, obstacle(node))
        for node in survey.nodes
    ]


def judge(rows: Sequence[Json], expected: Expectation) -> list[str]:
    """Raises unless the rows are good enough, and gives the warnings that remain."""
    result = {"nodes": list(rows)}
    failed = [f"{row['name']} ({row['detail']})" for row in rows if row["status"] == FAILED]
    if failed:
        raise TaskFailed(
            f"CUDA VectorAdd failed on {len(failed)} of {len(rows)} GPU nodes: {listing(failed, 3)}.", result
        )
    untested = [row for row in rows if row["status"] == NOT_TESTED and row["detail"] in (BUSY, CORDONED)]
    if not untested:
        return []
    message = "Not tested: " + listing(f"{row['name']} ({row['detail']})" for row in untested) + "."
    if expected.busy_fails:
        raise PreconditionFailed(f"{message} Free a GPU on each, or set busy_nodes: warn.", result)
    return [message]


def predict(survey: Survey, expected: Expectation, cluster: str) -> tuple[list[Json], list[str], list[Unmet]]:
    """Rows, warnings and what is unmet, short of running a probe. Missing nodes may be a scale-out yet to be made."""
    rows = unprobed_rows(survey, "check mode runs no probe")
    broken = faults(survey)
    if broken:
        raise PreconditionFailed(f"The GPUs are not ready: {listing(broken, 6)}.", {"nodes": rows})
    missing = shortfall(survey, expected)
    unmet = [Unmet("cluster", cluster, f"Cluster {cluster}: {missing}.", "precondition")] if missing else []
    return rows, judge(rows, expected), unmet


def probe_manifest(name: str, run: str, node: GpuNode, expected: Expectation) -> Json:
    """Fit for the `restricted` pod security level. It bypasses the scheduler, which might evict a pod to make room."""
    container = {
        "name": "vectoradd",
        "image": expected.image,
        "resources": {"limits": {node.free_resource: "1"}},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {PROBE_LABEL: run}},
        "spec": {
            "nodeName": node.name,
            "restartPolicy": "Never",
            # Frees the GPU even if this run is killed.
            "activeDeadlineSeconds": expected.probe_timeout,
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": False,
            "tolerations": [{"operator": "Exists"}],
            "imagePullSecrets": [{"name": secret} for secret in expected.pull_secrets],
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": NOBODY,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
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
    created = datetime.strptime(pod["metadata"]["creationTimestamp"], "%Y-%m-%dT%H:%M:%SZ").replace(tzinfo=timezone.utc)
    return now - created > timedelta(seconds=pod["spec"].get("activeDeadlineSeconds", 0), minutes=5)


def _verdict(run: ProbeRun, expected: Expectation) -> tuple[str, str]:
    if run.pod is None:
        return FAILED, "the probe pod was deleted before it ended"
    phase = dig(run.pod, "status", "phase")
    if phase == "Succeeded" and SUCCESS_LINE in run.log:
        return PASSED, "CUDA VectorAdd passed"
    if str(dig(run.pod, "status", "reason")).startswith("OutOfnvidia.com/"):
        return NOT_TESTED, BUSY
    if phase == "Succeeded":
        cause = f"the pod ended without printing '{SUCCESS_LINE}'"
    elif has_ended(run.pod):
        cause = pod_trouble(run.pod)
    else:
        cause = f"no result within {expected.probe_timeout} s: {pod_trouble(run.pod)}"
    log = " | ".join(run.log.strip().splitlines()[-LOG_LINES_SHOWN:])
    return FAILED, "; ".join([cause, *(f"event {event}" for event in run.events), *([f"log: {log}"] if log else [])])


def _node_fault(node: GpuNode) -> str | None:
    if not node.ready:
        return "is not Ready"
    return None if node.gpus else "has NVIDIA hardware but offers no GPU"


def _row(node: GpuNode, status: str, detail: str | None) -> Json:
    return {"name": node.name, "status": status, "gpus": node.gpus, "product": node.product, "detail": detail}
