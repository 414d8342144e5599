"""What counts as proof that a cluster's GPUs work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.documents import Json, dig
from .._core.errors import PreconditionFailed, TaskFailed, Unsupported
from .._core.plan import Unmet
from .._core.text import counted, dns_label, listing, name_list, whole_number
from .._gpu.branches import branch_of
from .._kube.gpu_node import GpuNode
from .gpu_operator import installed_mode
from .guest_driver import LICENSED, NOT_NEEDED, cuda_caveat, cuda_problem, parse_cuda_version
from .health import OperatorState, operator_problems
from .images import parse_registry
from .node_upgrades import FAILED as UPGRADE_FAILED
from .node_upgrades import GPU_DRIVER
from .probe import (
    BUSY,
    EXCLUDED,
    FAILED,
    NOT_TESTED,
    PASSED,
    VECTORADD,
    Place,
    Probe,
    ProbeRun,
    declared_probes,
    verdict,
)

WORST_FIRST = (FAILED, EXCLUDED, NOT_TESTED, PASSED)
CORDONED = "the node is cordoned"
NO_DRIVER_POD = "the node has no driver pod in which to check the vGPU licence"
NO_OPERATOR = Unmet("operator", "gpu-operator", "The GPU Operator is not installed. Run gpu_operator first.")
LICENCE = "the vGPU licence"
LICENCE_ADVICE = (
    " An unlicensed vGPU slows down after a while. Check that the token has not expired, that the nodes reach the "
    "licence service, and that it has licences left."
)


@dataclass(frozen=True)
class Expectation:
    probes: Sequence[Probe] = (VECTORADD,)
    nodes: int = 1
    gpus: int = 1
    busy_fails: bool = False
    namespace: str | None = None
    pull_secrets: tuple[str, ...] | None = None
    cuda_version: str | None = None
    checks_license: bool = True
    timeout: int = 1800
    license_timeout: int = 300


@dataclass(frozen=True)
class Survey:
    operator: OperatorState | None
    nodes: Sequence[GpuNode]


@dataclass(frozen=True)
class Finding:
    """What one check says of one node. `link` names the check."""

    node: str
    link: str
    status: str
    detail: str


def expectation(params: Mapping[str, Any]) -> Expectation:
    return Expectation(
        probes=declared_probes(params, parse_registry(params["registry"])),
        nodes=whole_number(params["expected_nodes"], "expected_nodes", 1),
        gpus=whole_number(params["expected_gpus"], "expected_gpus", 1),
        busy_fails=params["busy_nodes"] == "fail",
        namespace=None if params["namespace"] is None else dns_label(params["namespace"], "namespace"),
        pull_secrets=name_list(params["image_pull_secrets"], "image_pull_secrets"),
        cuda_version=parse_cuda_version(params["cuda_version"]),
        checks_license=params["check_license"],
        timeout=whole_number(params["timeout"], "timeout", 1),
        license_timeout=whole_number(params["license_timeout"], "license_timeout", 1),
    )


def probe_place(survey: Survey, expected: Expectation) -> Place:
    """In the operator's namespace, its own secrets serve. Its runtime class works even if it is no default."""
    operator = survey.operator
    own = operator.namespace if operator else None
    namespace = expected.namespace or own or "default"
    inherited = dig(operator and operator.policy, "spec", "validator", "imagePullSecrets") if namespace == own else None
    secrets = (inherited or ()) if expected.pull_secrets is None else expected.pull_secrets
    return Place(namespace, tuple(secrets), operator.runtime_class if operator else None)


def refuse_dra(survey: Survey) -> None:
    if survey.operator and survey.operator.uses_dra:
        raise Unsupported(
            "The GPU Operator offers this cluster's GPUs through Dynamic Resource Allocation. gpu_validate can only "
            "test GPUs that a device plugin offers, so none was tested. In a role, set validation: false.",
            {"nodes": node_rows(survey, (), "its GPUs are offered through Dynamic Resource Allocation")},
        )


def faults(survey: Survey) -> list[str]:
    """What is broken. A cordoned node is someone's work in progress, not a fault."""
    broken = [f"node {node.name} {fault}" for node in survey.nodes if (fault := _standing_fault(node))]
    return [*operator_problems(survey.operator), *broken]


def shortfall(survey: Survey, expected: Expectation) -> str | None:
    """A ready ClusterPolicy says nothing about this: it is also ready when there is no GPU at all."""
    working, excluded = _working(survey), _excluded(survey)
    gpus = sum(node.gpus for node in working)
    if (len(working) >= expected.nodes and gpus >= expected.gpus) or exclusion_warnings(survey, expected):
        return None
    hint = "" if survey.nodes else " (no node shows NVIDIA hardware: check the VM class of the GPU pool)"
    hint += f" (excluded by a label: {listing(excluded)})" if excluded else ""
    return (
        f"found {counted(len(working), 'GPU node')} with {counted(gpus, 'GPU')}, expected at least "
        f"{counted(expected.nodes, 'node')} and {counted(max(expected.gpus, expected.nodes), 'GPU')}{hint}"
    )


def exclusion_warnings(survey: Survey, expected: Expectation) -> list[str]:
    """A role expects every node of its pools. An excluded one is there, but does not say how many GPUs it has."""
    working, excluded = len(_working(survey)), _excluded(survey)
    if not 0 < working < expected.nodes <= working + len(excluded):
        return []
    return [
        (
            f"Only {working} of the {expected.nodes} expected nodes offer GPUs, so expected_gpus was not checked. "
            f"These nodes are excluded by a label: {listing(excluded)}."
        )
    ]


def pending(survey: Survey, expected: Expectation) -> str | None:
    missing = shortfall(survey, expected)
    return listing([*([missing] if missing else []), *faults(survey)], limit=6) or None


def obstacle(node: GpuNode) -> str | None:
    """Why a healthy node gets no probe."""
    if node.excluded_by:
        return f"the node is labelled {node.excluded_by}"
    if not node.schedulable:
        return CORDONED
    return None if node.free_resource else BUSY


def may_be_vgpu(survey: Survey) -> list[GpuNode]:
    """The nodes in service, except those known to have a physical GPU. Without the label, nvidia-smi decides."""
    spec = dig(survey.operator and survey.operator.policy, "spec") or {}

    def is_whole(node: GpuNode) -> bool:
        says = node.labels.get("nvidia.com/vgpu.present")
        has_driver_pod = survey.operator is not None and node.name in survey.operator.driver_pods
        return says == "false" if says else not has_driver_pod and installed_mode(spec) != "vgpu"

    return [node for node in survey.nodes if node.in_service and not is_whole(node)]


def license_findings(states: Mapping[str, tuple[str, str]]) -> list[Finding]:
    findings = []
    for node, (state, explanation) in states.items():
        if explanation == NO_DRIVER_POD:
            findings.append(Finding(node, LICENCE, NOT_TESTED, explanation))
        elif state not in (LICENSED, NOT_NEEDED):
            findings.append(Finding(node, LICENCE, FAILED, f"vGPU licence {state}: {explanation}"))
    return findings


def cuda_findings(survey: Survey, expected: Expectation) -> tuple[list[Finding], list[str]]:
    """The findings, and warnings about drivers that support the CUDA version only in part."""
    cuda, findings, caveats = expected.cuda_version, [], []
    for node in (node for node in survey.nodes if node.in_service):
        driver = driver_version(survey, node)
        problem = cuda_problem(cuda, driver, node.cuda_version) if cuda else None
        if problem:
            findings.append(Finding(node.name, f"the check for CUDA {cuda}", FAILED, problem))
        elif cuda:
            caveats.append(cuda_caveat(cuda, driver))
    return findings, list(dict.fromkeys(filter(None, caveats)))


def probe_findings(probe: Probe, runs: Mapping[str, ProbeRun]) -> list[Finding]:
    return [Finding(node, probe.title, *verdict(run, probe)) for node, run in runs.items()]


def obstacle_findings(survey: Survey) -> list[Finding]:
    return [
        Finding(node.name, "probe", EXCLUDED if node.excluded_by else NOT_TESTED, why)
        for node in survey.nodes
        if (why := obstacle(node))
    ]


def fault_findings(survey: Survey) -> list[Finding]:
    findings = []
    for node in survey.nodes:
        fault = _standing_fault(node)
        pods = operator_problems(survey.operator, node.name) if survey.operator else []
        problems = [*([f"the node {fault}"] if fault else []), *pods[:1]]
        findings += [Finding(node.name, "readiness", FAILED, problem) for problem in problems]
    return findings


def driver_version(survey: Survey, node: GpuNode) -> str | None:
    """The label that the node got, or else the version that its driver pod was told to run."""
    operator = survey.operator
    declared = operator.driver_version if operator and node.name in operator.driver_pods else None
    return node.driver_version or (declared if branch_of(declared) else None)


def node_rows(
    survey: Survey,
    findings: Sequence[Finding],
    why_not: str = "no test ran",
    licenses: Mapping[str, tuple[str, str]] | None = None,
) -> list[Json]:
    """A node's worst finding decides. It has passed only if a probe did."""
    rows = []
    for node in survey.nodes:
        own = [finding for finding in findings if finding.node == node.name]
        status = next((it for it in WORST_FIRST if any(finding.status == it for finding in own)), NOT_TESTED)
        rows.append(
            {
                "name": node.name,
                "status": status,
                "gpus": node.gpus,
                "product": node.product,
                "driver_version": driver_version(survey, node),
                "license": (licenses or {}).get(node.name, (None,))[0],
                "detail": "; ".join(finding.detail for finding in own if finding.status == status) or why_not,
            }
        )
    return rows


def unprobed_rows(survey: Survey, why: str) -> list[Json]:
    return node_rows(survey, [*fault_findings(survey), *obstacle_findings(survey)], why)


def judge(rows: Sequence[Json], findings: Sequence[Finding], expected: Expectation) -> list[str]:
    """Raises unless the findings are good enough, and gives the warnings that remain."""
    result = {"nodes": list(rows)}
    failed: dict[str, list[str]] = {}
    for finding in (finding for finding in findings if finding.status == FAILED):
        failed.setdefault(finding.link, []).append(f"{finding.node} ({finding.detail})")
    if failed:
        sentences = [
            f"{link[0].upper()}{link[1:]} failed on {len(nodes)} of {len(rows)} GPU nodes: {listing(nodes, 3)}."
            for link, nodes in failed.items()
        ]
        raise TaskFailed(" ".join(sentences) + (LICENCE_ADVICE if LICENCE in failed else ""), result)
    untested = [finding for finding in findings if finding.status == NOT_TESTED]
    if not untested:
        return []
    message = "Not tested: " + listing(f"{finding.node} ({finding.detail})" for finding in untested) + "."
    if expected.busy_fails:
        has_no_pod = any(finding.detail == NO_DRIVER_POD for finding in untested)
        remedy = (
            "Check the licence on the nodes and set check_license: false"
            if has_no_pod
            else "Make sure that each node is uncordoned and has a free GPU"
        )
        raise PreconditionFailed(f"{message} {remedy}, or set busy_nodes: warn.", result)
    return [message]


def predict(survey: Survey, expected: Expectation, cluster: str) -> tuple[list[Json], list[str], list[Unmet]]:
    """The rows, warnings and unmet prerequisites for check mode. Missing nodes may come with a planned scale-out."""
    why = "check mode runs no test"
    broken = faults(survey)
    if broken:
        raise PreconditionFailed(
            f"The GPUs are not ready: {listing(broken, 6)}.", {"nodes": unprobed_rows(survey, why)}
        )
    missing = shortfall(survey, expected)
    unmet = [Unmet("cluster", cluster, f"Cluster {cluster}: {missing}.", "precondition")] if missing else []
    findings, caveats = cuda_findings(survey, expected)
    findings += obstacle_findings(survey)
    rows = node_rows(survey, findings, why)
    return rows, [*caveats, *exclusion_warnings(survey, expected), *judge(rows, findings, expected)], unmet


def _working(survey: Survey) -> list[GpuNode]:
    return [node for node in survey.nodes if not (_node_fault(node) or node.excluded_by)]


def _excluded(survey: Survey) -> list[str]:
    return [node.name for node in survey.nodes if node.excluded_by]


def _standing_fault(node: GpuNode) -> str | None:
    if not node.excluded_by and not node.schedulable and node.labels.get(GPU_DRIVER.state_label) == UPGRADE_FAILED:
        return f"is cordoned in the state {UPGRADE_FAILED}"
    return _node_fault(node) if node.in_service else None


def _node_fault(node: GpuNode) -> str | None:
    if not node.ready:
        return "is not Ready"
    return None if node.gpus else "has NVIDIA hardware but offers no GPU"
