"""The audit's rules for the Supervisor and its vSphere Namespaces."""

from __future__ import annotations

from collections.abc import Iterator

from .._report.findings import ERROR, WARNING
from .._supervisor.namespace import Namespace
from .._supervisor.supervisor import Supervisor
from .._tkg.status import Observed
from .._tkg.tkc import topology_of
from .facts import ClusterFacts, Facts, NamespaceFacts
from .rule import BLOCKED, Gap, NotExamined, Problem, Rule, known, problem_if

CREATE = "Create it with the playbook create_cluster, or correct its name."


def _supervisors(facts: Facts) -> Iterator[tuple[str, Supervisor | None]]:
    supervisors = known(known(facts.vsphere).supervisors)
    if not supervisors and (facts.request.namespaces or facts.request.vm_classes):
        yield str(facts.request.scope), None
    yield from ((f"Supervisor of {item.name}", item) for item in supervisors)


def _supervisor_running(supervisor: Supervisor | None) -> Problem | None:
    if supervisor is None:
        return Problem("Workload Management is not enabled, so there is no Supervisor.")
    states = (supervisor.config_status, supervisor.kubernetes_status)
    if states == ("RUNNING", "READY"):
        return None
    evidence = f"The Supervisor's config status is {states[0]} and its Kubernetes status is {states[1]}."
    return Problem(evidence, None if {"ERROR", "REMOVING"} & set(states) else WARNING)


def gpu_namespaces(facts: Facts) -> Iterator[tuple[str, NamespaceFacts]]:
    """Those that are declared, offer a class with devices, or hold an audited cluster."""
    vsphere = known(facts.vsphere)
    named = {item.name for item in facts.request.namespaces} | {item.wanted.namespace for item in facts.clusters}
    for item in known(vsphere.namespaces):
        if (
            item.wanted.name in named
            or not isinstance(item.found, Namespace)
            or any(found.devices for name, found in known(vsphere.classes).items() if name in item.found.vm_classes)
        ):
            yield f"namespace {item.wanted.name}", item


def existing(item: NamespaceFacts) -> Namespace:
    found = known(item.found)
    if found is None:
        raise NotExamined(BLOCKED, "The namespace does not exist.")
    return found


def _namespace_running(item: NamespaceFacts) -> Problem | None:
    found = known(item.found)
    if found is None:
        return Problem("The namespace does not exist.", fix=CREATE)
    if found.state == "running":
        return None
    return problem_if(
        [f"the namespace is in the state {found.state}", *found.problems],
        WARNING if found.state == "configuring" else None,
    )


def _bindings(facts: Facts) -> Iterator[tuple[str, tuple[NamespaceFacts, list[ClusterFacts]] | Gap]]:
    for name, item in gpu_namespaces(facts):
        own = [cluster for cluster in facts.clusters if cluster.home and cluster.wanted.namespace == item.wanted.name]
        if own or item.wanted.vm_classes or name not in facts.unsearched:
            yield name, (item, own)
    yield from facts.unsearched.items()


def _classes_bound(subject: tuple[NamespaceFacts, list[ClusterFacts]]) -> Problem | None:
    item, clusters = subject
    needed = dict.fromkeys(item.wanted.vm_classes, "is declared")
    for cluster in clusters:
        if isinstance(cluster.observed, Observed):
            topology = topology_of(cluster.observed.cluster)
            used = [topology.control_plane_class, *(pool.vm_class for pool in topology.pools)]
            needed.update(dict.fromkeys(filter(None, used), f"{cluster.title} uses"))
    bound = existing(item).vm_classes
    found = problem_if(
        f"VM class {name}, which {why}, is not bound" for name, why in needed.items() if name not in bound
    )
    for cluster in () if found else clusters:
        known(cluster.observed)
    return found


def _supervisor_is_awaited(facts: Facts, supervisor: Supervisor | None) -> bool:
    return supervisor is not None and any(cluster.home == supervisor.moid for cluster in facts.waiting_clusters())


def namespace_is_awaited(facts: Facts, item: NamespaceFacts) -> bool:
    return any(cluster.wanted.namespace == item.wanted.name for cluster in facts.waiting_clusters())


RULES = (
    Rule(
        "supervisor.running",
        ERROR,
        "The Supervisor is running and ready",
        "See Workload Management in the vSphere Client, and the messages of supervisor_info.",
        _supervisors,
        _supervisor_running,
        _supervisor_is_awaited,
    ),
    Rule(
        "namespace.running",
        ERROR,
        "The vSphere Namespace exists and is running",
        "Open the namespace under Workload Management in the vSphere Client, and fix the problem that it reports.",
        gpu_namespaces,
        _namespace_running,
        namespace_is_awaited,
    ),
    Rule(
        "binding.class",
        ERROR,
        "A namespace has every VM class that is declared for it or that its clusters use",
        "Add the class to the namespace's vm_classes in gpu_namespace_namespaces.",
        _bindings,
        _classes_bound,
        lambda facts, subject: namespace_is_awaited(facts, subject[0]),
    ),
)
