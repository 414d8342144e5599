"""Whether a cluster has the CPU, memory and storage that Kubeflow's own pods need."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .._core.documents import Json, dig, name_of
from .._core.text import counted
from .._kube.gpu_node import FINISHED_PHASES
from .._kube.resources import cpu_and_memory, is_open, repelling_taints
from .release import COMPONENTS, NAMESPACES


@dataclass(frozen=True)
class FreeCapacity:
    """What the ready nodes without a taint have left for Kubeflow."""

    cpu_m: int
    memory_mib: int
    nodes: int


def free_capacity(nodes: Iterable[Json], pods: Iterable[Json]) -> FreeCapacity:
    """Allocatable less what others' pods request. Kubeflow's own pods tolerate no taint."""
    usable = {name_of(node): node for node in nodes if is_open(node) and not repelling_taints(node)}
    offered = [cpu_and_memory(dig(node, "status", "allocatable")) for node in usable.values()]
    taken = [
        cpu_and_memory(dig(container, "resources", "requests"))
        for pod in pods
        if dig(pod, "spec", "nodeName") in usable
        and dig(pod, "metadata", "namespace") not in NAMESPACES
        and dig(pod, "status", "phase") not in FINISHED_PHASES
        for container in dig(pod, "spec", "containers") or ()
    ]
    cpu, memory = (max(sum(row[at] for row in offered) - sum(row[at] for row in taken), 0) for at in (0, 1))
    return FreeCapacity(cpu, memory, len(usable))


def needed(components: Sequence[str]) -> tuple[int, int]:
    chosen = [COMPONENTS[name] for name in components]
    return sum(item.cpu_m for item in chosen), sum(item.memory_mib for item in chosen)


def shortfall(components: Sequence[str], free: FreeCapacity) -> str | None:
    cpu, memory = needed(components)
    if cpu <= free.cpu_m and memory <= free.memory_mib:
        return None
    return (
        f"Kubeflow's components need {cpu}m CPU and {memory} MiB of memory, and the cluster has {free.cpu_m}m and "
        f"{free.memory_mib} MiB left on {counted(free.nodes, 'ready node')} without a taint. Add nodes to a node pool "
        "that has no taints, or choose fewer components."
    )
