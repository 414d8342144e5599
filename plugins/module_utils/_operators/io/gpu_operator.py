"""The GPU Operator's objects. Helm owns the ClusterPolicy."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.documents import Json, dig, name_of
from ..._core.errors import TimedOut
from ..._core.io.waiting import wait_until
from ..._core.text import listing
from ..._kube.gpu_node import GpuNode, gpu_nodes, placed_pods, uses_gpu
from ..._kube.io.client import Kube
from ..._kube.io.gpu_node import read_gpu_nodes, unfinished_pods
from ..._kube.io.pod_evidence import evidence_sentence
from ..change import GpuStack, with_patched_driver
from ..health import LEGACY_NAMESPACES, OperatorState, operator_namespace, operator_problems, sick_pods
from ..images import IMAGE_KEYS
from ..installation import Installation, are_all_tainted
from ..node_upgrades import GPU_DRIVER, DriverNode, driver_nodes
from ..sharing import LAYOUT_LABEL, STATE_LABEL, Mig, layout_pending, unexamined
from .network_operator import read_policy
from .node_upgrades import read_daemon_sets, upgrade_problems

POLICIES = "/apis/nvidia.com/v1/clusterpolicies"


def read_operator(kube: Kube) -> OperatorState | None:
    policies = kube.items(POLICIES)
    policies = policies or kube.items("/apis/nvidia.com/v1alpha1/gpuclusters")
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
    return OperatorState(policy, operands, pods, read_daemon_sets(kube, operands))


def read_stack(kube: Kube, installation: Installation) -> GpuStack:
    is_new = installation.release is None
    legacy = f"/apis/apps/v1/namespaces/{LEGACY_NAMESPACES[0]}/deployments/gpu-operator"
    state, nodes, pods = read_operator(kube), kube.items("/api/v1/nodes"), unfinished_pods(kube)
    stack = GpuStack(
        installation=installation,
        state=state,
        nodes=gpu_nodes(nodes, pods),
        has_legacy_deployment=is_new and kube.find(legacy) is not None,
        has_network_policy=not is_new and read_policy(kube) is not None,
        all_nodes_tainted=are_all_tainted(nodes),
        drivers=_drivers(state, nodes),
        users=placed_pods(filter(uses_gpu, pods)),
    )
    return with_patched_driver(stack)


def write_driver_image(kube: Kube, state: OperatorState, driver: Json) -> None:
    """Helm 3 sends only what differs from its last revision, and so would leave a patch in place."""
    image = {key: str(driver[key]) for key in IMAGE_KEYS if driver.get(key)}
    kube.patch(f"{POLICIES}/{name_of(state.policy)}", {"spec": {"driver": image}})


def wait_for_operator(kube: Kube, upgrade_policy: Json, timeout: int) -> OperatorState | None:
    last_seen = None

    def look() -> str | None:
        nonlocal last_seen
        last_seen = read_operator(kube)
        upgrades = upgrade_problems(kube, GPU_DRIVER, _drivers(last_seen, kube.items("/api/v1/nodes")), upgrade_policy)
        return "; ".join([*upgrades[:2], *operator_problems(last_seen)][:5]) or None

    try:
        wait_until(look, lambda reason: reason, "the GPU Operator to be ready", timeout)
    except TimedOut as error:
        raise TimedOut(error.message + evidence_sentence(kube, next(iter(sick_pods(last_seen)), None))) from None
    return last_seen


def wait_for_examined_nodes(kube: Kube, upgrade_policy: Json, timeout: int) -> list[GpuNode]:
    wait_for_operator(kube, upgrade_policy, timeout)
    what = "the nodes to report whether they support MIG"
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


def _drivers(state: OperatorState | None, nodes: Sequence[Json]) -> list[DriverNode]:
    return driver_nodes(GPU_DRIVER, nodes, state.pods, state.daemon_sets) if state else []
