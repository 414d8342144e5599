"""The datacenters, clusters and hosts of a vCenter, and what a scope selects among them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._core.errors import Ambiguous, GpuopsError, InvalidInput, NotFound
from .._core.text import folded, listing, natural_key, near_names, optional_name, selector, tidy

# What an object of each kind may be, or be inside of.
MAY_HIDE = {
    "datacenter": ("folder", "datacenter"),
    "cluster": ("folder", "datacenter", "cluster"),
    "host": ("folder", "datacenter", "cluster", "host"),
}


@dataclass(frozen=True)
class Entity:
    kind: str
    moid: str
    name: str
    parent: str | None
    # Why it cannot be read, as when the user has the role No access on it. Its name may then be its MOID.
    problem: GpuopsError | None = field(default=None, compare=False)

    def identity(self) -> dict[str, Any]:
        return {"name": self.name, "moid": self.moid}


@dataclass(frozen=True)
class HostRef:
    name: str
    moid: str
    cluster: Entity | None

    @property
    def cluster_name(self) -> str | None:
        return self.cluster.name if self.cluster else None

    def identity(self) -> dict[str, Any]:
        return {"name": self.name, "moid": self.moid}


@dataclass(frozen=True)
class Scope:
    datacenter: str | None = None
    cluster: str | None = None
    hosts: tuple[str, ...] | None = None

    def __str__(self) -> str:
        if self.hosts:
            return listing(self.hosts)
        if self.cluster:
            return f"cluster '{self.cluster}'"
        return f"datacenter '{self.datacenter}'" if self.datacenter else "this vCenter"


def parse_scope(params: Mapping[str, Any]) -> Scope:
    return Scope(
        optional_name(params.get("datacenter"), "datacenter"),
        optional_name(params.get("cluster"), "cluster"),
        selector(params.get("esxi_hostname"), "esxi_hostname"),
    )


def parse_write_scope(params: Mapping[str, Any]) -> Scope:
    scope = parse_scope(params)
    if not scope.cluster and not scope.hosts:
        raise InvalidInput("Name the hosts to change: give cluster or esxi_hostname.")
    return scope


def parse_named_hosts(params: Mapping[str, Any]) -> Scope:
    """For modules that take hosts down. `cluster` may come from module_defaults, so it never stands for its hosts."""
    scope = parse_scope(params)
    if not scope.hosts:
        raise InvalidInput("esxi_hostname has no value. Name each host.")
    return scope


def unescape(name: str) -> str:
    """vSphere escapes just these three characters in names."""
    return re.sub(r"%(2f|5c|25)", lambda match: chr(int(match[1], 16)), name, flags=re.IGNORECASE)


class Inventory:
    """A host that cannot be read stays among the hosts. Anything else is left out, and `warn` hears of it."""

    def __init__(self, entities: Iterable[Entity], warn: Callable[[str], None] | None = None) -> None:
        self._entities = {entity.moid: entity for entity in entities}
        self._warn = warn

    def clusters(self, scope: Scope) -> list[Entity]:
        """The clusters that `datacenter` and `cluster` select."""
        datacenter = self._datacenter(scope)
        candidates = self._of_kind("cluster", datacenter)
        if scope.cluster:
            return [self._one(scope.cluster, "cluster", candidates, datacenter)]
        return [cluster for cluster in candidates if not cluster.problem]

    def hosts(self, scope: Scope) -> list[HostRef]:
        container = self.clusters(scope)[0] if scope.cluster else self._datacenter(scope)
        hosts = self._of_kind("host", container)
        if scope.hosts:
            named = {self._one(name, "host", hosts, container) for name in scope.hosts}
            hosts = [host for host in hosts if host in named]
        if self._warn:
            for entity in self.unreadable(scope):
                self._warn(f"The {self.place(entity)} is skipped, with any hosts in it. {entity.problem}")
        return [self._host_ref(host) for host in hosts]

    def unreadable(self, scope: Scope) -> list[Entity]:
        """The datacenters, folders and clusters that may hide hosts of the scope."""
        if scope.cluster or scope.hosts:
            return []
        return [entity for entity in self._with_problem(self._datacenter(scope)) if entity.kind != "host"]

    def hosts_of(self, cluster_moids: Iterable[str]) -> list[HostRef]:
        wanted = set(cluster_moids)
        return [self._host_ref(host) for host in self._of_kind("host", None) if host.parent in wanted]

    def datacenter_name(self, moid: str) -> str | None:
        return next((item.name for item in self._ancestors(self._entities[moid]) if item.kind == "datacenter"), None)

    def lineage(self, moid: str) -> list[Entity]:
        """From the root folder down to that object."""
        entity = self._entities[moid]
        return [*reversed(list(self._ancestors(entity))), entity]

    def path(self, entity: Entity) -> str:
        names = [item.name for item in (entity, *self._ancestors(entity)) if item.parent is not None]
        return "/" + "/".join(reversed(names))

    def place(self, entity: Entity) -> str:
        """For one whose name may be no more than its MOID."""
        parent = self._entities.get(entity.parent or "")
        return f"{entity.kind} {entity.name} in {self.path(parent)}" if parent else f"{entity.kind} {entity.name}"

    def _with_problem(self, container: Entity | None) -> list[Entity]:
        broken = (entity for entity in self._entities.values() if entity.problem)
        return [entity for entity in broken if container is None or container in self._ancestors(entity)]

    def _host_ref(self, host: Entity) -> HostRef:
        parent = self._entities.get(host.parent or "")
        return HostRef(host.name, host.moid, parent if parent and parent.kind == "cluster" else None)

    def _datacenter(self, scope: Scope) -> Entity | None:
        if scope.datacenter is None:
            return None
        return self._one(scope.datacenter, "datacenter", self._of_kind("datacenter", None), None)

    def _ancestors(self, entity: Entity) -> Iterator[Entity]:
        while entity.parent in self._entities:
            entity = self._entities[entity.parent]
            yield entity

    def _of_kind(self, kind: str, container: Entity | None) -> list[Entity]:
        found = [
            entity
            for entity in self._entities.values()
            if entity.kind == kind and (container is None or container in self._ancestors(entity))
        ]
        return sorted(found, key=lambda entity: (natural_key(entity.name), entity.moid))

    def _one(self, wanted: str, kind: str, candidates: Sequence[Entity], container: Entity | None) -> Entity:
        spelling = folded if kind == "host" else tidy
        matches = (
            [entity for entity in candidates if wanted in (entity.moid, entity.name)]
            or [entity for entity in candidates if spelling(wanted) == spelling(entity.name)]
            or [entity for entity in candidates if tidy(wanted).strip("/") == tidy(self.path(entity)).strip("/")]
        )
        if len(matches) > 1:
            paths = listing(f"{self.path(entity)} ({entity.moid})" for entity in matches)
            raise Ambiguous(f"'{wanted}' names {len(matches)} {kind}s: {paths}. Give the datacenter, path or MOID.")
        if not matches:
            where = f"{container.kind} '{container.name}'" if container else "this vCenter"
            hint = near_names(wanted, (entity.name for entity in candidates))
            suspects = [item for item in self._with_problem(container) if item.kind in MAY_HIDE[kind]]
            if suspects and (problem := suspects[0].problem):
                raise type(problem)(
                    f"No {kind} '{wanted}' can be seen in {where}, but {listing(map(self.place, suspects))} "
                    f"cannot be read. {problem}{hint}"
                )
            raise NotFound(f"There is no {kind} '{wanted}' in {where}.{hint}")
        if matches[0].problem and kind != "host":
            raise matches[0].problem
        return matches[0]
