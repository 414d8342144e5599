"""The NicClusterPolicy, which the Network Operator's chart leaves to its user."""

from __future__ import annotations

from contextlib import suppress

from ..._core.documents import Json, dig, merge_patch
from ..._core.errors import InvalidInput, NotFound, TimedOut
from ..._core.io.waiting import wait_until
from ..._kube.gpu_node import placed_pods
from ..._kube.io.client import Kube
from ..._kube.io.gpu_node import unfinished_pods
from ..._kube.io.pod_evidence import evidence_sentence
from ..installation import NETWORK_OPERATOR, Installation, are_all_tainted
from ..network_operator import DRIVER, POLICY_NAME, NetworkStack, upgrade_policy
from ..node_upgrades import NIC_DRIVER, driver_nodes
from ..rdma_node import RdmaNode, lacks_declared_driver, network_pending, rdma_nodes, sick_network_pods, uses_rdma
from ..rdma_plugin import rdma_resources
from .node_upgrades import read_daemon_sets, upgrade_problems

API_VERSION = "mellanox.com/v1alpha1"
POLICIES = f"/apis/{API_VERSION}/nicclusterpolicies"
DISCOVERY_SECONDS = 60


def read_policy(kube: Kube) -> Json | None:
    return kube.find(f"{POLICIES}/{POLICY_NAME}")


def read_stack(kube: Kube, installation: Installation) -> NetworkStack:
    pods = unfinished_pods(kube)
    policy, declared = read_policy(kube), []
    # A policy whose configuration is broken can still be fixed or removed.
    with suppress(InvalidInput):
        declared = rdma_resources(dig(policy, "spec") or {})
    nodes = kube.items("/api/v1/nodes")
    return NetworkStack(
        installation=installation,
        policy=policy,
        nodes=rdma_nodes(nodes, pods, declared),
        all_nodes_tainted=are_all_tainted(nodes),
        drivers=driver_nodes(NIC_DRIVER, nodes, pods, _daemon_sets(kube, policy, installation.namespace)),
        users=placed_pods(pod for pod in pods if uses_rdma(pod, declared)),
        has_feature_rules=bool(kube.versions("nfd.k8s-sigs.io")),
        has_gpu_operator=bool(kube.items("/apis/nvidia.com/v1/clusterpolicies")),
    )


def write_policy(kube: Kube, current: Json | None, spec: Json, dry_run: bool = False) -> None:
    if current:
        kube.patch(f"{POLICIES}/{POLICY_NAME}", {"spec": merge_patch(current.get("spec") or {}, spec)}, dry_run)
        return
    metadata = {"name": POLICY_NAME, "labels": NETWORK_OPERATOR.labels}
    manifest = {"apiVersion": API_VERSION, "kind": "NicClusterPolicy", "metadata": metadata, "spec": spec}

    def create() -> str | None:
        try:
            kube.create(POLICIES, manifest, dry_run)
        except NotFound as error:
            return error.message
        return None

    wait_until(create, lambda refusal: refusal, "the kind NicClusterPolicy to be served", DISCOVERY_SECONDS)


def delete_policy(kube: Kube, timeout: int) -> None:
    """While the operator still runs, so that it can clean up."""
    kube.delete(f"{POLICIES}/{POLICY_NAME}")
    what = "the NicClusterPolicy to be deleted"
    wait_until(lambda: read_policy(kube), lambda policy: "it still exists" if policy else None, what, timeout)


def wait_for_network(
    kube: Kube, namespace: str, resources: list[str], expected_nodes: int, timeout: int
) -> tuple[Json | None, list[RdmaNode]]:
    policy: Json | None = None
    pods: list[Json] = []
    nodes: list[RdmaNode] = []

    def look() -> str | None:
        nonlocal policy, pods, nodes
        policy, pods = read_policy(kube), kube.items(f"/api/v1/namespaces/{namespace}/pods")
        registered, daemon_sets = kube.items("/api/v1/nodes"), _daemon_sets(kube, policy, namespace)
        nodes = rdma_nodes(registered, (), resources)
        if lacks_declared_driver(policy, daemon_sets):
            return "the driver's DaemonSet does not yet have the declared driver"
        drivers = driver_nodes(NIC_DRIVER, registered, pods, daemon_sets)
        upgrades = upgrade_problems(kube, NIC_DRIVER, drivers, upgrade_policy(dig(policy, "spec") or {}))
        pending = network_pending(policy, pods, nodes, resources, expected_nodes)
        return "; ".join(filter(None, [*upgrades[:2], pending])) or None

    try:
        wait_until(look, lambda reason: reason, "the Network Operator to be ready", timeout)
    except TimedOut as error:
        raise TimedOut(error.message + evidence_sentence(kube, next(iter(sick_network_pods(pods)), None))) from None
    return policy, nodes


def _daemon_sets(kube: Kube, policy: Json | None, namespace: str) -> list[Json]:
    return read_daemon_sets(kube, namespace) if dig(policy, "spec", DRIVER) else []
