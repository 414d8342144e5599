"""The audit's rules for vSAN, storage policies and a cluster's volumes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from .._core.documents import Json, dig, name_of
from .._core.text import listing, near_names, tidy
from .._kube.quantity import quantity
from .._kube.resources import default_storage_class
from .._report.findings import ERROR, INFO, WARNING
from .._storage.vsan import VsanCluster
from .._storage.vsan_policy import StoragePolicy, hosts_needed
from .._tkg.catalog import is_class_of_policy
from .facts import UNSEEN_HOME, ClusterFacts, Facts, Inside, NamespaceFacts, VSphere
from .rule import NOT_DECLARED, NOT_REVEALED, Gap, NotExamined, Problem, Rule, always, attempt, known, problem_if
from .supervisor import existing, gpu_namespaces, namespace_is_awaited

# vSAN splits a larger object into parts of this size by itself, and may put them all on one disk.
LARGE_SHARE_GIB = 255


class PolicyInUse(NamedTuple):
    policy: StoragePolicy
    vsan: VsanCluster


def _namespaces(facts: Facts) -> Iterator[tuple[str, tuple[VSphere, NamespaceFacts]]]:
    return ((name, (known(facts.vsphere), item)) for name, item in gpu_namespaces(facts))


def _policies_bound(subject: tuple[VSphere, NamespaceFacts]) -> Problem | None:
    vsphere, item = subject
    bound = existing(item).policies
    if not bound:
        return Problem("The namespace has no storage policy, so no node or volume can be created.")
    if not item.wanted.policies:
        return None
    names = {*bound, *(tidy(policy.name) for policy in known(vsphere.policies) if policy.id in bound)}
    return problem_if(f"the policy {name} is not bound" for name in item.wanted.policies if tidy(name) not in names)


def _declared_policies(facts: Facts) -> Iterator[tuple[str, tuple[Facts, str]]]:
    known(facts.vsphere)
    if not facts.request.policies:
        raise NotExamined(NOT_DECLARED, "No storage policy is declared.")
    return ((f"storage policy {name}", (facts, name)) for name in facts.request.policies)


def _as_declared(subject: tuple[Facts, str]) -> Problem | None:
    facts, name = subject
    policies = {tidy(policy.name): policy for policy in known(known(facts.vsphere).policies)}
    if tidy(name) not in policies:
        return Problem(f"The storage policy does not exist.{near_names(name, policies)}")
    found, declared = policies[tidy(name)], facts.request.policies[name]
    return problem_if(
        (
            f"its {setting} is {getattr(found, setting)}, but {value} is declared"
            for setting, value in declared.items()
            # A policy that tolerates no failure has no RAID level.
            if getattr(found, setting) != value and (setting, declared.get("failures_to_tolerate")) != ("raid", 0)
        ),
        WARNING,
    )


def _policies_in_use(facts: Facts) -> Iterator[tuple[str, PolicyInUse | Gap]]:
    """The vSAN policies of the audited namespaces, once for each vSAN cluster."""
    vsphere, bound = known(facts.vsphere), dict[str, set[str]]()
    for name, item in gpu_namespaces(facts):
        if isinstance(item.found, Gap):
            yield name, item.found
        elif item.found and item.found.policies and item.found.cluster not in vsphere.vsan:
            yield name, UNSEEN_HOME
        elif item.found and item.found.policies:
            for key in filter(vsphere.vsan.__contains__, vsphere.clusters_of(item.found.cluster)):
                bound.setdefault(key, set()).update(item.found.policies)
    for key, ids in bound.items():
        cluster, state = vsphere.vsan[key]
        try:
            vsan = known(state)
            for policy in known(vsphere.policies) if vsan.enabled else ():
                if policy.id in ids and policy.is_vsan:
                    yield f"storage policy {policy.name} on {cluster}", PolicyInUse(policy, vsan)
        except NotExamined as missing:
            yield f"vSAN of {cluster}", missing.gap


def _enough_hosts(used: PolicyInUse) -> Problem | None:
    policy, vsan = used
    needed = hosts_needed(policy.failures_to_tolerate or 0, policy.raid or 0, vsan.esa)
    if vsan.hosts >= needed:
        return None
    if (vsan.hosts, policy.raid, policy.failures_to_tolerate) == (2, 1, 1):
        raise NotExamined(NOT_REVEALED, "Two hosts are enough if there is a witness, which the audit cannot check.")
    return Problem(f"{policy.protection} needs {needed} hosts, and the cluster has {vsan.hosts}.")


def _tolerates_failure(used: PolicyInUse) -> Problem | None:
    if used.policy.failures_to_tolerate or used.policy.spans_sites:
        return None
    return Problem("The policy tolerates no failure, so its volumes are lost if one disk fails.")


def _shared_claims(inside: Inside) -> list[Json]:
    return [claim for claim in known(inside.claims) if "ReadWriteMany" in (dig(claim, "spec", "accessModes") or ())]


def _has_kubeflow(cluster: ClusterFacts) -> bool:
    return cluster.wanted.kubeflow is not None or known(known(cluster.inside).kubeflow) is not None


def _vsans(facts: Facts, service: str) -> Iterator[tuple[str, VsanCluster | Gap]]:
    """The vSANs for which the service is declared, or on which Kubeflow runs. None if it is declared as false."""
    declared, vsphere = facts.request.services.get(service), known(facts.vsphere)
    known(vsphere.supervisors)
    expected = known(vsphere.vsan_declared) if declared else ()
    for moid, (name, state) in () if declared is False else vsphere.vsan.items():
        try:
            if moid in expected or (known(state).enabled and _hosts_kubeflow(facts, moid)):
                yield f"vSAN of {name}", state
        except NotExamined as missing:
            yield f"vSAN of {name}", missing.gap


def _hosts_kubeflow(facts: Facts, cluster_moid: str) -> bool:
    """One cluster with Kubeflow settles it, whatever else cannot be read."""
    supervisor = known(facts.vsphere).supervisor_at(cluster_moid)
    moid = supervisor.moid if supervisor else cluster_moid
    answers = [attempt(partial(_has_kubeflow, cluster)) for cluster in facts.clusters if cluster.home == moid]
    homes = {f"namespace {item.name}" for item in known(facts.vsphere).existing_namespaces() if item.cluster == moid}
    answers += [gap for name, gap in facts.unsearched.items() if name in homes]
    return True in answers or any(known(answer) for answer in answers)


def _unmaps(vsan: VsanCluster) -> Problem | None:
    if not vsan.enabled:
        return Problem("vSAN is off.")
    return (
        None
        if vsan.unmap or vsan.esa
        else Problem("TRIM/UNMAP is off, so vSAN does not reclaim the space of deleted data.")
    )


def _serves_files(vsan: VsanCluster) -> Problem | None:
    without_supervisor = vsan.file_volumes is None
    lacks = (replace(vsan, file_volumes=True) if without_supervisor else vsan).read_write_many_lacks
    return Problem(f"ReadWriteMany volumes need {' and '.join(lacks)}.") if lacks else None


def _large_shares(facts: Facts) -> Iterator[tuple[str, tuple[Json, StoragePolicy] | Gap]]:
    for name, opened in facts.open_clusters():
        try:
            cluster, inside = known(opened)
            for claim in _shared_claims(inside) if cluster.home else ():
                policy = _policy_of(claim, known(facts.vsphere)) if _gib(claim) > LARGE_SHARE_GIB else None
                if policy and policy.is_vsan:
                    yield f"claim {_path(claim)} of {name}", (claim, policy)
        except NotExamined as missing:
            yield name, missing.gap


def _policy_of(claim: Json, vsphere: VSphere) -> StoragePolicy | None:
    wanted = dig(claim, "spec", "storageClassName") or ""
    return next((policy for policy in known(vsphere.policies) if is_class_of_policy(wanted, policy.name)), None)


def _gib(claim: Json) -> float:
    return quantity(dig(claim, "spec", "resources", "requests", "storage") or "0") / 2**30


def _path(claim: Json) -> str:
    return f"{claim['metadata']['namespace']}/{name_of(claim)}"


def _striped(subject: tuple[Json, StoragePolicy]) -> Problem | None:
    claim, policy = subject
    evidence = f"The share of {_gib(claim):,.0f} GiB has the policy {policy.name}, with one stripe."
    return None if (policy.stripes or 1) > 1 else Problem(evidence)


def _kubeflow_clusters(facts: Facts) -> Iterator[tuple[str, Inside | Gap]]:
    for name, opened in facts.open_clusters():
        needs = opened if isinstance(opened, Gap) else attempt(partial(_has_kubeflow, opened[0]))
        if needs:
            yield name, needs if isinstance(needs, Gap) else known(opened)[1]


def _has_default_class(inside: Inside) -> Problem | None:
    classes = known(inside.storage_classes)
    if default_storage_class(classes):
        return None
    names = listing(map(name_of, classes)) or "none"
    return Problem(
        f"Kubeflow's volume claims need a default storage class, and there is none. Storage classes: {names}."
    )


def _clusters_with_claims(facts: Facts) -> Iterator[tuple[str, Inside | Gap]]:
    for name, opened in facts.open_clusters():
        if isinstance(opened, Gap) or opened[1].claims:
            yield name, opened if isinstance(opened, Gap) else opened[1]


def _claims_bound(inside: Inside) -> Problem | None:
    """A class that binds late leaves a claim pending until a pod uses it."""
    unbound = [claim for claim in known(inside.claims) if dig(claim, "status", "phase") != "Bound"]
    classes = known(inside.storage_classes) if unbound else ()
    late = {name_of(item) for item in classes if item.get("volumeBindingMode") == "WaitForFirstConsumer"}
    return problem_if(
        f"claim {_path(claim)} ({listing(claim['spec'].get('accessModes') or ())}) is {phase}"
        for claim in unbound
        for phase in [dig(claim, "status", "phase") or "Pending"]
        if phase != "Pending"
        or claim["spec"].get("storageClassName") not in late
        or dig(claim, "metadata", "annotations", "volume.kubernetes.io/selected-node")
    )


RULES = (
    Rule(
        "storage.policy",
        ERROR,
        "Each declared storage policy exists with its settings",
        "Run the role vsan_storage, which creates or updates the policies in vsan_storage_policies.",
        _declared_policies,
        _as_declared,
    ),
    Rule(
        "storage.bound",
        ERROR,
        "A namespace has at least one storage policy, and every policy that is declared for it",
        "Add the policy to the namespace's storage_policies in gpu_namespace_namespaces.",
        _namespaces,
        _policies_bound,
        lambda facts, subject: namespace_is_awaited(facts, subject[1]),
    ),
    Rule(
        "storage.hosts",
        ERROR,
        "The vSAN cluster has enough hosts for each policy that is bound to a namespace",
        "Add hosts, or lower failures_to_tolerate or raid in vsan_storage_policies.",
        _policies_in_use,
        _enough_hosts,
    ),
    Rule(
        "storage.tolerance",
        WARNING,
        "Each vSAN policy that is bound to a namespace tolerates a failure",
        "Set failures_to_tolerate: 1 in vsan_storage_policies, with raid: 1, or raid: 5 to save space.",
        _policies_in_use,
        _tolerates_failure,
    ),
    Rule(
        "storage.stripes",
        INFO,
        f"A ReadWriteMany volume above {LARGE_SHARE_GIB} GiB has a policy with several stripes",
        "Give large shares a policy with stripes: 2 or more in vsan_storage_policies.",
        _large_shares,
        _striped,
    ),
    Rule(
        "storage.unmap",
        WARNING,
        "TRIM/UNMAP is on in the vSAN cluster that Kubeflow uses",
        "Set unmap: true in vsan_storage_services.",
        lambda facts: _vsans(facts, "unmap"),
        _unmaps,
    ),
    Rule(
        "storage.file_service",
        WARNING,
        "The vSAN cluster that Kubeflow uses has the file service and its domain, and the Supervisor has file volumes",
        "Set file_service, file_service_domain and file_volumes in vsan_storage_services.",
        lambda facts: _vsans(facts, "file_service"),
        _serves_files,
    ),
    Rule(
        "storage.default_class",
        ERROR,
        "A cluster for Kubeflow has a default storage class",
        "Make one storage class the default. In a cluster that tkg_cluster creates, storage_class is the default.",
        _kubeflow_clusters,
        _has_default_class,
    ),
    Rule(
        "storage.claims",
        WARNING,
        "Each volume claim is bound, unless it waits for its first pod",
        "Check the claim's events and the storage quota. A ReadWriteMany claim also needs vsan_storage_services.",
        _clusters_with_claims,
        _claims_bound,
        always,
    ),
)
