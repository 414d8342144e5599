"""Port groups, which the lab knows by name only."""

from __future__ import annotations

from dataclasses import dataclass

from .model import Entity


@dataclass(eq=False)
class Network(Entity):
    # Names of the clusters whose hosts have it; None for every host of its datacenter.
    clusters: list[str] | None = None


@dataclass(eq=False)
class DistributedVirtualPortgroup(Network):
    pass
