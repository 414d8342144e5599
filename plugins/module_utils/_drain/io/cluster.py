"""What a drain reads and writes inside one Kubernetes cluster."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial

from ..._core.documents import Json, holds, is_terminating, name_of
from ..._core.errors import NotFound, OutcomeUnknown, PreconditionFailed
from ..._core.io.waiting import Transient, wait_until
from ..._core.text import listing
from ..._kube.io.client import Conflict, Kube
from ..._kube.pods import pod_path
from .. import marks
from ..pods import budgets_of, to_evict, would_be_lost

NODES = "/api/v1/nodes"
EDIT_ATTEMPTS = 5


def edit(kube: Kube, path: str, change: Callable[[Json], Json | None], dry_run: bool = False) -> None:
    """Patches only the version that was read, so that a mark never claims what someone else did meanwhile."""
    for attempts_left in reversed(range(EDIT_ATTEMPTS)):
        document = kube.find(path)
        patch = change(document) if document else None
        if document is None or patch is None:
            return
        patch["metadata"]["resourceVersion"] = document["metadata"]["resourceVersion"]
        try:
            kube.patch(path, patch, dry_run)
        except (Conflict, OutcomeUnknown):
            if not attempts_left:
                raise
        else:
            return


def cordon(kube: Kube, node: str, key: str, vm: str, dry_run: bool = False) -> None:
    edit(kube, f"{NODES}/{node}", partial(marks.cordon, key=key, vm=vm), dry_run)


def read_pods(kube: Kube, node: str) -> list[Json]:
    fields = f"spec.nodeName={node},status.phase!=Succeeded,status.phase!=Failed"
    return to_evict(kube.items("/api/v1/pods", fields=fields))


def read_budgets(kube: Kube) -> list[Json]:
    return kube.items("/apis/policy/v1/poddisruptionbudgets")


def evict_all(kube: Kube, node: str, timeout: int, each_poll: Callable[[], None]) -> None:
    """Returns once the pods are gone. Kubernetes itself keeps each eviction within the pod's disruption budget."""

    def evict(pod: Json) -> str:
        if would_be_lost(pod):
            raise PreconditionFailed(
                f"{pod_path(pod)} has started on {node} during the drain, and no controller would recreate it. Delete "
                "the pod or let it finish, then run this again."
            )
        try:
            with suppress(NotFound, Conflict, OutcomeUnknown):
                kube.evict(pod)
        except Transient as refusal:
            budgets = listing(map(name_of, budgets_of(pod, read_budgets(kube))))
            cause = f"the PodDisruptionBudget {budgets} allows no eviction" if budgets else refusal.message.rstrip(".")
            return f"{pod_path(pod)} still runs ({cause})"
        return f"{pod_path(pod)} is ending"

    def poll() -> list[str]:
        each_poll()
        pods = read_pods(kube, node)
        staying = [evict(pod) for pod in pods if not is_terminating(pod)]
        ending = [f"{pod_path(pod)} is ending" for pod in pods if is_terminating(pod)]
        # Only a kubelet confirms that a pod has ended.
        return staying + (ending if ending and holds(kube.find(f"{NODES}/{node}") or {}, "Ready") else [])

    wait_until(poll, lambda left: listing(left) or None, f"the drain of node {node}", timeout)


def return_nodes(
    kube: Kube, key: str, off: Collection[str], failed: Collection[str], timeout: int, each_poll: Callable[[], None]
) -> None:
    """Uncordons each marked node once it is back.

    `off` are the MOIDs of the VMs that are known to have stopped. Those of `failed` did not start, and stay cordoned.
    """

    def poll() -> Sequence[str]:
        each_poll()
        reasons = []
        for node in kube.items(NODES):
            if (before := marks.before_of(node, key)) is None or before.vm in failed:
                continue
            if reason := marks.why_not_back(node, before, before.vm in off):
                reasons.append(reason)
            else:
                edit(kube, f"{NODES}/{name_of(node)}", partial(marks.uncordon, key=key))
        return reasons

    wait_until(poll, lambda reasons: listing(reasons) or None, "the drained nodes to come back", timeout)
