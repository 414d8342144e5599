"""What a cluster offers to ordinary pods: nodes that take them, CPU and memory, and a default storage class."""

from __future__ import annotations

from collections.abc import Iterable

from .._core.documents import Json, dig, holds, is_terminating, name_of
from .._core.limits import MIB
from .quantity import quantity

DEFAULT_CLASS = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")


def cpu_and_memory(resources: Json | None) -> tuple[int, int]:
    """In millicores and MiB."""
    cpu, memory = (quantity((resources or {}).get(key, 0)) for key in ("cpu", "memory"))
    return round(cpu * 1000), round(memory / MIB)


def repelling_taints(node: Json) -> list[Json]:
    return [taint for taint in dig(node, "spec", "taints") or () if taint.get("effect") != "PreferNoSchedule"]


def is_open(node: Json) -> bool:
    return holds(node, "Ready") and not dig(node, "spec", "unschedulable") and not is_terminating(node)


def default_storage_class(classes: Iterable[Json]) -> str | None:
    """Of several, Kubernetes takes the newest."""
    marked = [
        item for item in classes if any(dig(item, "metadata", "annotations", key) == "true" for key in DEFAULT_CLASS)
    ]
    return name_of(max(marked, key=lambda item: item["metadata"].get("creationTimestamp", ""))) if marked else None
