"""The audit's rules for a cluster's GPU nodes, their driver and their licence."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from .._core.documents import dig, holds, name_of
from .._core.errors import Unsupported
from .._core.text import counted, folded, listing
from .._gpu.branches import branch_of
from .._kube.gpu_node import GpuNode, reported_host_drivers
from .._operators.guest_driver import (
    LICENSED,
    NOT_NEEDED,
    UNLICENSED,
    cuda_caveat,
    cuda_problem,
    mismatch,
    unjudged,
)
from .._operators.health import operator_problems, sick_pods
from .._operators.node_upgrades import FAILED as UPGRADE_FAILED
from .._operators.node_upgrades import GPU_DRIVER
from .._operators.validation import LICENCE_ADVICE, NO_DRIVER_POD, Survey, driver_version, may_be_vgpu
from .._report.findings import ERROR, WARNING
from .facts import ClusterFacts, Facts, Inside, pools_meant_for_gpus
from .rule import (
    BLOCKED,
    NOT_DECLARED,
    NOT_REVEALED,
    Gap,
    NotExamined,
    Problem,
    Rule,
    always,
    attempt,
    known,
    problem_if,
)

OS_LABEL = "feature.node.kubernetes.io/system-os_release."


class GpuCluster(NamedTuple):
    facts: Facts
    cluster: ClusterFacts
    inside: Inside
    survey: Survey
    expected_nodes: int | Gap

    def host_note(self, node: str) -> str:
        host = self.facts.esxi_host_of(self.cluster, node)
        return f" (on the ESXi host {host})" if host else ""


def _gpu_clusters(facts: Facts) -> Iterator[tuple[str, GpuCluster | Gap]]:
    """Those that should have GPUs, or show any sign of them."""
    for name, opened in facts.open_clusters():
        try:
            cluster, inside = known(opened)
            survey, expected = known(inside.survey), attempt(partial(_expected_nodes, facts, cluster))
            if expected or survey.nodes or survey.operator:
                yield name, GpuCluster(facts, cluster, inside, survey, expected or 0)
            elif expected is None and cluster.wanted.kubeflow is None:
                yield (
                    name,
                    Gap(NOT_DECLARED, "The cluster has no GPU and no GPU Operator, and expected_nodes is not set."),
                )
        except NotExamined as missing:
            yield name, missing.gap


def _expected_nodes(facts: Facts, cluster: ClusterFacts) -> int | None:
    observed = known(cluster.observed)
    if cluster.wanted.expected_nodes is not None or observed is None:
        return cluster.wanted.expected_nodes
    return sum(observed.size(pool) or 0 for pool in pools_meant_for_gpus(observed, known(known(facts.vsphere).classes)))


def _nodes(
    select: Callable[[Survey], list[GpuNode]],
) -> Callable[[Facts], Iterator[tuple[str, tuple[GpuCluster, GpuNode] | Gap]]]:
    def subjects(facts: Facts) -> Iterator[tuple[str, tuple[GpuCluster, GpuNode] | Gap]]:
        for name, found in _gpu_clusters(facts):
            if isinstance(found, Gap):
                yield name, found
            elif found.expected_nodes and not found.survey.nodes:
                yield name, Gap(BLOCKED, "No node shows a GPU.")
            else:
                yield from ((f"node {node.name} of {name}", (found, node)) for node in select(found.survey))

    return subjects


def _in_service(survey: Survey) -> list[GpuNode]:
    """Without cordoned and excluded nodes, which an administrator took out of service on purpose."""
    return [node for node in survey.nodes if node.in_service]


def _is_stuck(node: GpuNode) -> bool:
    return not node.schedulable and node.labels.get(GPU_DRIVER.state_label) == UPGRADE_FAILED


def _in_service_or_stuck(survey: Survey) -> list[GpuNode]:
    return [node for node in survey.nodes if node.in_service or (_is_stuck(node) and not node.excluded_by)]


def _nodes_ready(found: GpuCluster) -> Problem | None:
    return problem_if(
        f"node {name_of(node)}{found.host_note(name_of(node))} is not Ready"
        for node in known(found.inside.nodes)
        if not holds(node, "Ready") and not dig(node, "spec", "unschedulable")
    )


def _node_count(found: GpuCluster) -> Problem | None:
    seen, expected = len(found.survey.nodes), known(found.expected_nodes)
    if seen >= expected:
        return None
    if found.survey.operator is None:
        raise NotExamined(BLOCKED, "Without the GPU Operator, nodes do not show their hardware.")
    return Problem(f"The cluster should have {counted(expected, 'GPU node')}, but it has {seen}.")


def _node_system(subject: tuple[GpuCluster, GpuNode]) -> Problem | None:
    found, node = subject
    if node.gpus or "photon" not in folded(node.os_image or ""):
        return None
    return Problem(f"The node{found.host_note(node.name)} runs {node.os_image}, for which NVIDIA has no driver.")


def _one_system(found: GpuCluster) -> Problem | None:
    """A ClusterPolicy's driver image is for the system of the first GPU node. Photon OS has a rule of its own."""
    driver = dig(found.survey.operator and found.survey.operator.policy, "spec", "driver") or {}
    if not driver or driver.get("enabled") is False or driver.get("useNvidiaDriverCRD"):
        return None
    systems = {
        f"node {node.name}": tuple(node.labels.get(f"{OS_LABEL}{key}") for key in ("ID", "VERSION_ID"))
        for node in found.survey.nodes
        if not node.excluded_by
    }
    # A pool that has no node yet counts too, because its first node would have that system.
    pools = attempt(partial(found.cluster.gpu_pools, found.facts.vsphere))
    for pool, _vm_class in () if isinstance(pools, Gap) else pools:
        systems[f"pool {pool.name}"] = (pool.os.get("os-name"), pool.os.get("os-version"))
    users: dict[str, list[str]] = {}
    for user, (name, version) in sorted(systems.items(), key=lambda pair: not pair[0].startswith("pool")):
        if name and version and name != "photon":
            users.setdefault(f"{name} {version}", []).append(user)
    variants = " but ".join(f"{system} on {listing(names, 3)}" for system, names in sorted(users.items()))
    if len(users) > 1:
        return Problem(f"The operating system is {variants}. The GPU Operator builds its driver for only one of them.")
    known(pools)
    return None


def _vgpu_clusters(facts: Facts) -> Iterator[tuple[str, GpuCluster | Gap]]:
    for name, found in _gpu_clusters(facts):
        if isinstance(found, Gap) or may_be_vgpu(found.survey) or _pool_profiles(found):
            yield name, found


def _pool_profiles(found: GpuCluster) -> set[str]:
    pools = found.cluster.gpu_pools(found.facts.vsphere)
    return {folded(name) for pool, vm_class in pools for name in vm_class.devices.vgpus}


def _host_drivers(found: GpuCluster) -> Mapping[str, str | Gap]:
    """The driver of every host that could run a node, or else the versions that the nodes' labels report."""
    reported: dict[str, str | Gap] = {}
    if profiles := _pool_profiles(found):
        vsphere = known(found.facts.vsphere)
        hosts = [host for host in vsphere.hosts_of(found.cluster.home) if host.moid in vsphere.drivers]
        reported = {
            host.name: vsphere.drivers[host.moid] for host in hosts if profiles & set(map(folded, host.vgpu_profiles))
        }
    labelled = reported_host_drivers(found.survey.nodes)
    if labelled and (not reported or any(isinstance(version, Gap) for version in reported.values())):
        return labelled
    if not reported:
        raise NotExamined(NOT_REVEALED, "Neither vCenter nor a node shows the version of the host driver.")
    return reported


def _guest_branch(found: GpuCluster) -> Problem | None:
    survey = found.survey
    versions = {node.driver_version for node in may_be_vgpu(survey)}
    if survey.operator and dig(survey.operator.policy, "spec", "driver", "enabled") is not False:
        versions.add(survey.operator.driver_version)
    guests = sorted(version for version in versions if version and branch_of(version))
    if not guests:
        raise NotExamined(NOT_REVEALED, "Neither the ClusterPolicy nor a node shows the version of the guest driver.")
    hosts = _host_drivers(found)
    reported = {name: it for name, it in hosts.items() if isinstance(it, str)}
    if problems := [problem for guest in guests if (problem := mismatch(guest, reported))]:
        return Problem(" ".join(problems))
    for version in hosts.values():
        known(version)
    if doubts := [doubt for guest in guests for doubt in unjudged(guest, reported)]:
        raise NotExamined(NOT_REVEALED, doubts[0])
    return None


def _operator_ready(found: GpuCluster) -> Problem | None:
    survey = found.survey
    if survey.operator is None and survey.nodes and all(node.gpus for node in survey.nodes):
        raise NotExamined(NOT_DECLARED, "The nodes offer their GPUs without the GPU Operator.")
    if survey.operator is None:
        if not survey.nodes:
            known(found.expected_nodes)
        return Problem(
            "The GPU Operator is not installed.", fix="Set operator for the cluster, and run the playbook site."
        )
    problem = problem_if(operator_problems(survey.operator))
    node = next((str(dig(pod, "spec", "nodeName")) for pod in sick_pods(survey.operator)), "")
    if problem and node in found.inside.sick_pods:
        return Problem(f"{problem.evidence} On node {node}{found.host_note(node)}, {found.inside.sick_pods[node]}.")
    return problem


def _offers_gpus(subject: tuple[GpuCluster, GpuNode]) -> Problem | None:
    found, node = subject
    if _is_stuck(node):
        return Problem(
            f"The node{found.host_note(node.name)} is cordoned, because the upgrade of its driver failed.",
            fix=f"Fix the cause of the failure, and label the node {GPU_DRIVER.state_label}=upgrade-required.",
        )
    if node.gpus:
        return None
    if found.survey.operator and found.survey.operator.uses_dra:
        raise NotExamined(Unsupported.code, "The node offers its GPUs through Dynamic Resource Allocation.")
    pod = found.inside.sick_pods.get(node.name)
    evidence = f"The node{found.host_note(node.name)} has NVIDIA hardware but offers no GPU to pods."
    return Problem(f"{evidence} Its {pod}." if pod else evidence)


def cuda_verdict(cuda: str, survey: Survey, node: GpuNode) -> Problem | None:
    driver = driver_version(survey, node)
    if driver is None:
        raise NotExamined(BLOCKED, f"The driver version of node {node.name} is not known.")
    if problem := cuda_problem(cuda, driver, node.cuda_version):
        return Problem(f"{problem}.")
    caveat = cuda_caveat(cuda, driver)
    return Problem(caveat, WARNING) if caveat else None


def _cuda_nodes(facts: Facts) -> Iterator[tuple[str, tuple[str, Survey, GpuNode] | Gap]]:
    for name, found in _gpu_clusters(facts):
        if isinstance(found, Gap):
            yield name, found
        elif (cuda := found.cluster.wanted.cuda_version) is None:
            yield name, Gap(NOT_DECLARED, "No cuda_version is declared.")
        else:
            yield from (
                (f"node {node.name} of {name}", (cuda, found.survey, node)) for node in _in_service(found.survey)
            )


def _licensed(subject: tuple[GpuCluster, GpuNode]) -> Problem | None:
    found, node = subject
    state, explanation = known(found.inside.licenses)[node.name]
    if state == UNLICENSED:
        return Problem(f"The vGPU{found.host_note(node.name)} has no licence: {explanation}.")
    if state not in (LICENSED, NOT_NEEDED):
        raise NotExamined(
            BLOCKED if explanation == NO_DRIVER_POD else NOT_REVEALED, f"The licence is not known: {explanation}."
        )
    return None


RULES = (
    Rule(
        "node.ready",
        ERROR,
        "Each node that is not cordoned is Ready",
        "See the node's conditions with kubectl describe node, and its VM in vCenter.",
        _gpu_clusters,
        _nodes_ready,
        always,
    ),
    Rule(
        "node.count",
        ERROR,
        "The cluster has as many GPU nodes as its GPU pools or expected_nodes require",
        "Check the VM class of the GPU pool, and that Node Feature Discovery tolerates the pool's taints.",
        _gpu_clusters,
        _node_count,
        always,
    ),
    Rule(
        "node.os",
        ERROR,
        "No GPU node runs Photon OS",
        "Set gpu: true on the node's pool, which selects Ubuntu.",
        _nodes(_in_service),
        _node_system,
        always,
    ),
    Rule(
        "node.one_os",
        ERROR,
        "All GPU nodes and pools have the same operating system, if the GPU Operator builds one driver for all",
        "Give all GPU pools the same os and os_version.",
        _gpu_clusters,
        _one_system,
        always,
    ),
    Rule(
        "guest.branch",
        ERROR,
        "The vGPU guest driver is from a branch that the hosts' driver supports",
        "Upgrade the host driver with esxi_gpu_driver, or with the cluster's own driver in esxi_gpu_clusters. "
        "Or set the operator's driver version to the hosts' branch.",
        _vgpu_clusters,
        _guest_branch,
        always,
    ),
    Rule(
        "guest.operator",
        ERROR,
        "The GPU Operator is installed, and all its pods are ready",
        "Fix the problem in the log or the events of the first pod. The other pods are waiting for the driver.",
        _gpu_clusters,
        _operator_ready,
        always,
    ),
    Rule(
        "guest.gpus",
        ERROR,
        "Each node with NVIDIA hardware offers a GPU to pods",
        "Check that the GPU Operator tolerates the node's taints, and that its driver and device plugin run there.",
        _nodes(_in_service_or_stuck),
        _offers_gpus,
        always,
    ),
    Rule(
        "guest.cuda",
        ERROR,
        "Each node's driver supports the declared CUDA version",
        "Use a newer guest driver, or images with an older CUDA.",
        _cuda_nodes,
        lambda subject: cuda_verdict(*subject),
        always,
    ),
    Rule(
        "license.valid",
        ERROR,
        "Each vGPU has a licence",
        LICENCE_ADVICE.strip(),
        _nodes(may_be_vgpu),
        _licensed,
        always,
    ),
)
