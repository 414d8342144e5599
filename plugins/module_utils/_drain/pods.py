"""Which pods a drain evicts, and which of them it never could. The rules are those of kubectl drain."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._core.documents import Json, dig, holds, is_terminating, label, name_of
from .._core.text import listing
from .._kube.pods import NODE_BOUND, PROBE_LABEL, controller_of, pod_path

MIRROR_ANNOTATION = "kubernetes.io/config.mirror"


def to_evict(pods: Iterable[Json]) -> list[Json]:
    return [
        pod
        for pod in pods
        if controller_of(pod).get("kind") not in NODE_BOUND
        and dig(pod, "metadata", "annotations", MIRROR_ANNOTATION) is None
    ]


def budgets_of(pod: Json, budgets: Iterable[Json]) -> list[Json]:
    return [
        budget
        for budget in budgets
        if budget["metadata"]["namespace"] == pod["metadata"]["namespace"]
        and (selector := dig(budget, "spec", "selector")) is not None
        and _selects(selector, pod)
    ]


def would_be_lost(pod: Json) -> bool:
    return not (controller_of(pod) or is_terminating(pod) or label(pod, PROBE_LABEL))


def objections(pods: Iterable[Json], budgets: Sequence[Json]) -> list[str]:
    """Why pods cannot be evicted, however long the drain waits."""
    return [f"{pod_path(pod)} {reason}" for pod in pods if (reason := _objection(pod, budgets_of(pod, budgets)))]


def with_local_data(pods: Iterable[Json]) -> list[str]:
    """The pods that have an emptyDir on the node's disk."""
    return [
        pod_path(pod)
        for pod in pods
        if any(
            "emptyDir" in volume and dig(volume, "emptyDir", "medium") != "Memory"
            for volume in dig(pod, "spec", "volumes") or ()
        )
    ]


def _objection(pod: Json, budgets: Sequence[Json]) -> str | None:
    if would_be_lost(pod):
        return "has no controller that would recreate it"
    if is_terminating(pod) or dig(pod, "status", "phase") == "Pending" or not budgets:
        return None
    if budgets[1:]:
        return f"has several PodDisruptionBudgets ({listing(map(name_of, budgets))}), so Kubernetes cannot evict it"
    if holds(pod, "Ready") and _never_allows(budgets[0]):
        return f"has the PodDisruptionBudget {name_of(budgets[0])}, which never allows an eviction"
    return None


def _never_allows(budget: Json) -> bool:
    status = budget.get("status") or {}
    is_current = status.get("observedGeneration") == budget["metadata"].get("generation")
    all_healthy = status.get("currentHealthy", 0) >= status.get("expectedPods", 0) > 0
    return bool(is_current and all_healthy and status.get("desiredHealthy", 0) >= status["currentHealthy"])


def _selects(selector: Json, pod: Json) -> bool:
    def is_met(term: Json) -> bool:
        value, operator = label(pod, term["key"]), term["operator"]
        found = value is not None if operator in ("Exists", "DoesNotExist") else value in (term.get("values") or ())
        return found == (operator in ("In", "Exists"))

    wanted = selector.get("matchLabels") or {}
    has_labels = all(label(pod, key) == value for key, value in wanted.items())
    return has_labels and all(map(is_met, selector.get("matchExpressions") or ()))
