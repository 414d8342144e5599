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
class Room:
    """What the ready nodes without a taint have left for Kubeflow."""

    cpu_m: int
    memory_mib: int
    nodes: int


def room_for_kubeflow(nodes: Iterable[Json], pods: Iterable[Json]) -> Room:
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
    return Room(cpu, memory, len(usable))


def needed(components: Sequence[str]) -> tuple[int, int]:
    chosen = [COMPONENTS[name] for name in components]
    return sum(item.cpu_m for item in chosen), sum(item.memory_mib for item in chosen)


def shortfall(components: Sequence[str], room: Room) -> str | None:
    cpu, memory = needed(components)
    if cpu <= room.cpu_m and memory <= room.memory_mib:
        return None
    return (
        f"Kubeflow's components need {cpu}m CPU and {memory} MiB of memory, and the cluster has {room.cpu_m}m and "
        f"{room.memory_mib} MiB left on {counted(room.nodes, 'ready node')} without a taint. "
        "Add nodes to a plain pool, or choose fewer components."
    )
