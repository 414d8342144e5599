"""The GPU Operator's objects. The ClusterPolicy is only read: Helm owns it."""

from __future__ import annotations

from collections.abc import Sequence

from .._domain.documents import dig, name_of
from .._domain.errors import TimedOut
from .._domain.gpu_node import GpuNode
from .._domain.gpu_sharing import LAYOUT_LABEL, STATE_LABEL, Mig, layout_pending, unexamined
from .._domain.installation import Installation
from .._domain.operator_change import GpuStack
from .._domain.operator_health import LEGACY_NAMESPACES, OperatorState, operator_namespace, operator_problems, sick_pods
from .._domain.text import listing
from .._waiting import wait_until
from .client import Kube
from .gpu_node import read_gpu_nodes
from .network_operator import read_policy
from .pod_evidence import evidence_sentence


def read_operator(kube: Kube) -> OperatorState | None:
    policies = kube.items("/apis/nvidia.com/v1/clusterpolicies")
    # The operator serves one ClusterPolicy and marks any other as ignored.
    policy = min(policies, key=lambda item: dig(item, "status", "state") == "ignored", default=None)
    if policy is None:
        return None
    home, operands = operator_namespace(policy), dig(policy, "status", "namespace")
    # Older operators report no namespace, and keep what they run in one of a fixed name.
    if not operands and kube.find(f"/api/v1/namespaces/{LEGACY_NAMESPACES[1]}"):
        home, operands = home or LEGACY_NAMESPACES[0], LEGACY_NAMESPACES[1]
    operands = operands or home
    if operands is None:
        return OperatorState(policy, None)
    pods = kube.items(f"/api/v1/namespaces/{operands}/pods")
    if home != operands:
        beside_others = kube.items(f"/api/v1/namespaces/{home}/pods")
        pods += [pod for pod in beside_others if name_of(pod).startswith("gpu-operator")]
    return OperatorState(policy, operands, pods, kube.items(f"/apis/apps/v1/namespaces/{operands}/daemonsets"))


def read_stack(kube: Kube, installation: Installation) -> GpuStack:
    is_new = installation.release is None
    legacy = f"/apis/apps/v1/namespaces/{LEGACY_NAMESPACES[0]}/deployments/gpu-operator"
    return GpuStack(
        installation=installation,
        state=read_operator(kube),
        nodes=read_gpu_nodes(kube),
        has_legacy_deployment=is_new and kube.find(legacy) is not None,
        has_network_policy=not is_new and read_policy(kube) is not None,
    )


def wait_for_operator(kube: Kube, timeout: int) -> OperatorState | None:
    last_seen = None

    def pending(state: OperatorState | None) -> str | None:
        nonlocal last_seen
        last_seen = state
        return "; ".join(operator_problems(state)[:5]) or None

    try:
        return wait_until(lambda: read_operator(kube), pending, "the GPU Operator to be ready", timeout)
    except TimedOut as error:
        raise TimedOut(error.message + evidence_sentence(kube, next(iter(sick_pods(last_seen)), None))) from None


def wait_for_examined_nodes(kube: Kube, timeout: int) -> list[GpuNode]:
    wait_for_operator(kube, timeout)
    what = "the nodes to say whether they support MIG"
    wait_until(lambda: unexamined(read_gpu_nodes(kube, False)), lambda names: listing(names) or None, what, timeout)
    return read_gpu_nodes(kube)


def request_layout(kube: Kube, nodes: Sequence[GpuNode], mig: Mig) -> None:
    for node in nodes:
        # The state that is there is the verdict on the old layout.
        kube.patch(
            f"/api/v1/nodes/{node.name}", {"metadata": {"labels": {LAYOUT_LABEL: mig.layout, STATE_LABEL: None}}}
        )


def wait_for_layout(kube: Kube, mig: Mig, timeout: int) -> None:
    what = f"the MIG layout {mig.layout}"
    wait_until(lambda: read_gpu_nodes(kube, False), lambda nodes: layout_pending(nodes, mig), what, timeout)
