"""Reading the GPU nodes of a cluster."""

from __future__ import annotations

from ..._core.documents import Json
from ..gpu_node import GpuNode, gpu_nodes
from .client import Kube


def unfinished_pods(kube: Kube, labels: str | None = None) -> list[Json]:
    return kube.items("/api/v1/pods", labels, fields="status.phase!=Succeeded,status.phase!=Failed")


def read_gpu_nodes(kube: Kube, with_usage: bool = True) -> list[GpuNode]:
    """Usage costs a list of every pod, which a poll can do without."""
    pods = unfinished_pods(kube) if with_usage else []
    return gpu_nodes(kube.items("/api/v1/nodes"), pods)
