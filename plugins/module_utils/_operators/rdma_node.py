"""Whether the nodes that have an NVIDIA NIC offer it to pods."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .._core.documents import Json, dig, holds, is_terminating, name_of
from .._core.errors import PreconditionFailed
from .._core.text import counted, listing, natural_key
from .._kube.gpu_node import os_tag_of
from .._kube.pods import pod_trouble
from .node_upgrades import NIC_DRIVER

FEATURE = "feature.node.kubernetes.io/"
NIC_LABEL = FEATURE + "pci-15b3.present"
OWN_PODS = ("mofed", "rdma-shared", "network-operator", "node-feature-discovery")


@dataclass(frozen=True)
class RdmaNode:
    """`is_examined` is false while Node Feature Discovery may still find a NIC on it."""

    name: str
    has_nic: bool
    is_examined: bool = True
    allocatable: frozenset[str] = frozenset()
    in_use: bool = False
    os_tag: str | None = None

    def offers(self, resources: Iterable[str]) -> bool:
        return not self.allocatable.isdisjoint(resources)


def rdma_nodes(nodes: Iterable[Json], pods: Iterable[Json], declared: Sequence[str]) -> list[RdmaNode]:
    """`pods` are those that have not finished. `declared` are the policy's resources, which may have any prefix."""
    in_use = {dig(pod, "spec", "nodeName") for pod in pods if uses_rdma(pod, declared)}
    found = []
    for node in nodes:
        labels = dig(node, "metadata", "labels") or {}
        found.append(
            RdmaNode(
                name=name_of(node),
                has_nic=labels.get(NIC_LABEL) == "true",
                is_examined=any(key.startswith(FEATURE) for key in labels) or not _takes_discovery(node),
                allocatable=_rdma(dig(node, "status", "allocatable"), declared),
                in_use=name_of(node) in in_use,
                os_tag=os_tag_of(dig(node, "status", "nodeInfo", "osImage")),
            )
        )
    return sorted(found, key=lambda node: natural_key(node.name))


def uses_rdma(pod: Json, declared: Sequence[str]) -> bool:
    containers = (*(dig(pod, "spec", "containers") or ()), *(dig(pod, "spec", "initContainers") or ()))
    return any(_rdma(dig(container, "resources", "limits"), declared) for container in containers)


def sick_network_pods(pods: Iterable[Json]) -> list[Json]:
    own = [pod for pod in pods if any(part in name_of(pod) for part in OWN_PODS) and not is_terminating(pod)]
    running = [pod for pod in own if dig(pod, "status", "phase") not in ("Succeeded", "Failed")]
    return sorted((pod for pod in running if not holds(pod, "Ready")), key=name_of)


def network_pending(
    policy: Json | None, pods: Sequence[Json], nodes: Sequence[RdmaNode], resources: Sequence[str], expected: int
) -> str | None:
    """The policy is never ready while no node has a NIC, so the NICs are checked first."""
    problems = [f"pod {name_of(pod)} is not ready ({pod_trouble(pod)})" for pod in sick_network_pods(pods)]
    if not any("network-operator" in name_of(pod) and "feature-discovery" not in name_of(pod) for pod in pods):
        problems.append("the operator's own pod is not running")
    state, reason = dig(policy, "status", "state"), dig(policy, "status", "reason")
    unready = f"the NicClusterPolicy is {state or 'not yet seen'}" + (f" ({reason})" if reason else "")
    if problems or (policy and state not in ("ready", "notReady")):
        return listing([*problems, *([unready] if policy and state != "ready" else [])], 5)
    wanted = expected if resources else 0
    offering = [node.name for node in nodes if node.offers(resources)]
    if len(offering) >= wanted and state != "notReady":
        return None
    if unexamined := [node.name for node in nodes if not node.is_examined]:
        return f"Node Feature Discovery has not labelled {listing(unexamined)}"
    if shortage := too_few_cards(nodes, wanted):
        raise PreconditionFailed(shortage)
    with_nic = [node.name for node in nodes if node.has_nic]
    if state == "notReady":
        return unready if with_nic else None
    lacking = listing(name for name in with_nic if name not in offering)
    return (
        f"these nodes have an NVIDIA NIC but do not offer {listing(resources)}: {lacking}. Check rdma_devices, and "
        "that the nodes have a NIC driver"
    )


def too_few_cards(nodes: Sequence[RdmaNode], expected: int) -> str | None:
    """None, too, while a node may still turn out to have one."""
    with_nic = sum(node.has_nic for node in nodes)
    if with_nic >= expected or not all(node.is_examined for node in nodes):
        return None
    return (
        f"RDMA is expected on {counted(expected, 'node')}, but an NVIDIA NIC was found on {with_nic}. Add the NIC to "
        "the nodes' VM class as a DirectPath device, or lower expected_nodes."
    )


def lacks_declared_driver(policy: Json | None, daemon_sets: Iterable[Json]) -> bool:
    """For a moment after a change, the policy's `ready` is still the verdict on the old driver."""
    declared = dig(policy, "spec", "ofedDriver") or {}
    for daemon_set in daemon_sets:
        if declared and name_of(daemon_set).startswith(NIC_DRIVER.daemon_set_prefixes):
            container = dig(daemon_set, "spec", "template", "spec", "containers")[0]
            has = {(item["name"], item.get("value") or "") for item in container.get("env") or ()}
            variables = {(item["name"], item.get("value") or "") for item in declared.get("env") or ()}
            if str(declared.get("version")) not in container["image"] or not variables <= has:
                return True
    return False


def _rdma(resources: Json | None, declared: Sequence[str]) -> frozenset[str]:
    names = (name for name, count in (resources or {}).items() if count != "0")
    return frozenset(name for name in names if name.startswith("rdma/") or name in declared)


def _takes_discovery(node: Json) -> bool:
    taints = dig(node, "spec", "taints") or ()
    return holds(node, "Ready") and all(taint.get("key") == "nvidia.com/gpu" for taint in taints)
