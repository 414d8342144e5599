"""Watching an operator's upgrade controller, and asking it to try a node again."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ..._core.documents import Json, dig
from ..._core.errors import TimedOut
from ..._core.io.waiting import wait_until
from ..._core.text import listing
from ..._kube.io.client import Kube
from ..._kube.io.gpu_node import unfinished_pods
from ..node_upgrades import (
    REQUIRED,
    Driver,
    DriverNode,
    Workloads,
    drains,
    driver_nodes,
    stuck_upgrade,
    upgrades_pending,
)

NEW_TEMPLATE_SECONDS = 60


def read_daemon_sets(kube: Kube, namespace: str) -> list[Json]:
    return kube.items(f"/apis/apps/v1/namespaces/{namespace}/daemonsets")


def read_workloads(kube: Kube, driver: Driver, policy: Json) -> Workloads:
    """The API server applies the policy's label selectors."""
    selector = dig(policy, "waitForCompletion", "podSelector")
    awaited = {pod["metadata"]["uid"] for pod in unfinished_pods(kube, selector)} if selector else set()

    def others(labels: str | None) -> list[Json]:
        return [pod for pod in unfinished_pods(kube, labels) if pod["metadata"]["uid"] not in awaited]

    drained = (dig(policy, "drain", "podSelector"), f"nvidia.com/{driver.key}-driver-upgrade-drain.skip!=true")
    return Workloads(others(None), others(",".join(filter(None, drained))) if drains(policy) else ())


def upgrade_problems(kube: Kube, driver: Driver, nodes: Sequence[DriverNode], policy: Json) -> list[str]:
    """What is still pending. Raises if a node is stuck, because waiting would not help."""
    for node in nodes if policy.get("autoUpgrade") else ():
        if node.is_stuck:
            raise stuck_upgrade(driver, node, policy, read_workloads(kube, driver, policy))
    return upgrades_pending(driver, nodes, policy)


def retry_upgrades(kube: Kube, driver: Driver, namespace: str, names: Sequence[str]) -> None:
    """Once the DaemonSet has the new driver: before that, a node would fail again on the old one."""

    def not_yet_outdated() -> str | None:
        pods, daemon_sets = kube.items(f"/api/v1/namespaces/{namespace}/pods"), read_daemon_sets(kube, namespace)
        nodes = driver_nodes(driver, kube.items("/api/v1/nodes"), pods, daemon_sets)
        return listing(node.name for node in nodes if node.name in names and not node.is_outdated) or None

    with suppress(TimedOut):
        wait_until(not_yet_outdated, lambda left: left, "the new driver's DaemonSet", NEW_TEMPLATE_SECONDS)
    for name in names:
        kube.patch(f"/api/v1/nodes/{name}", {"metadata": {"labels": {driver.state_label: REQUIRED}}})
