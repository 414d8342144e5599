"""The NicClusterPolicy, which the Network Operator's chart leaves to its user."""

from __future__ import annotations

from contextlib import suppress

from .._domain.documents import Json, dig, merge_patch
from .._domain.errors import InvalidInput, NotFound, TimedOut
from .._domain.installation import NETWORK_OPERATOR, Installation
from .._domain.network_operator import POLICY_NAME, NetworkStack, rdma_resources
from .._domain.rdma_node import RdmaNode, network_pending, rdma_nodes, sick_network_pods
from .._waiting import wait_until
from .client import Kube
from .gpu_node import unfinished_pods
from .pod_evidence import evidence_sentence

API_VERSION = "mellanox.com/v1alpha1"
POLICIES = f"/apis/{API_VERSION}/nicclusterpolicies"
DISCOVERY_SECONDS = 60


def read_policy(kube: Kube) -> Json | None:
    return kube.find(f"{POLICIES}/{POLICY_NAME}")


def read_stack(kube: Kube, installation: Installation) -> NetworkStack:
    pods = unfinished_pods(kube)
    policy, declared = read_policy(kube), []
    # A policy whose configuration is broken can still be mended or removed.
    with suppress(InvalidInput):
        declared = rdma_resources(dig(policy, "spec") or {})
    return NetworkStack(
        installation=installation,
        policy=policy,
        nodes=rdma_nodes(kube.items("/api/v1/nodes"), pods, declared),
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
    what = "the NicClusterPolicy to go"
    wait_until(lambda: read_policy(kube), lambda policy: "it is being deleted" if policy else None, what, timeout)


def wait_for_network(
    kube: Kube, namespace: str, resources: list[str], expected_nodes: int, timeout: int
) -> tuple[Json | None, list[RdmaNode]]:
    policy: Json | None = None
    pods: list[Json] = []
    nodes: list[RdmaNode] = []

    def look() -> str | None:
        nonlocal policy, pods, nodes
        policy, pods = read_policy(kube), kube.items(f"/api/v1/namespaces/{namespace}/pods")
        nodes = rdma_nodes(kube.items("/api/v1/nodes"), (), resources)
        return network_pending(policy, pods, nodes, resources, expected_nodes)

    try:
        wait_until(look, lambda reason: reason, "the Network Operator to be ready", timeout)
    except TimedOut as error:
        raise TimedOut(error.message + evidence_sentence(kube, next(iter(sick_network_pods(pods)), None))) from None
    return policy, nodes
