"""A workload cluster with its operators, as the export reads it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._core.documents import Json, name_of
from .._operators.change import GpuStack
from .._operators.network_operator import NetworkStack
from .._tkg.catalog import Catalog
from .._tkg.nodes import Nodes
from .._tkg.status import Observed, observed_summary
from .._tkg.tkc import topology_of
from .._tkg.topology import Topology


@dataclass(frozen=True)
class Workload:
    """A stack is None if the cluster does not have that operator, or if it could not be read."""

    observed: Observed
    catalog: Catalog
    nodes: Nodes
    gpu_stack: GpuStack | None = None
    network_stack: NetworkStack | None = None

    @property
    def name(self) -> str:
        return name_of(self.observed.cluster)

    @property
    def namespace(self) -> str:
        return str(self.observed.cluster["metadata"]["namespace"])

    @property
    def title(self) -> str:
        return f"cluster {self.namespace}/{self.name}"

    @property
    def topology(self) -> Topology:
        return topology_of(self.observed.cluster)

    @property
    def summary(self) -> Json:
        return observed_summary(self.observed, self.catalog)


@dataclass(frozen=True)
class Workloads:
    """`closed_namespaces` are those whose clusters this user could not list. `unread` includes the reason."""

    clusters: Sequence[Workload] = ()
    closed_namespaces: Sequence[str] = ()
    unread: Sequence[str] = ()
