"""Supervisors, and which one a task means."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._core.errors import Ambiguous, PreconditionFailed
from .._core.text import listing
from .._vcenter.inventory import Scope


@dataclass(frozen=True)
class Supervisor:
    """`name` and `moid` are those of one of its clusters.

    `zones` has the MOIDs of the clusters in each zone. It is empty on one cluster, and None if they cannot be read.
    """

    name: str
    moid: str
    config_status: str
    kubernetes_status: str
    zones: Mapping[str, Sequence[str]] | None = field(default_factory=dict, compare=False)
    # Its own id, if it spans clusters.
    zonal_id: str | None = None
    # Its own id in any case, from vSphere 8 on and if it can be read.
    id: str | None = field(default=None, compare=False)

    @property
    def clusters(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.moid, *(key for zone in (self.zones or {}).values() for key in zone)]))


def no_supervisor(scope: Scope, everywhere: Sequence[Supervisor]) -> PreconditionFailed:
    elsewhere = f" It is enabled on: {listing(item.name for item in everywhere)}." if everywhere else ""
    return PreconditionFailed(
        f"Workload Management is not enabled in {scope}, so there is no Supervisor. "
        f"Enable it in the vSphere Client, under Workload Management.{elsewhere}"
    )


def unread_zones(supervisors: Sequence[Supervisor]) -> str:
    """A sentence to append when none of their hosts has the devices."""
    names = listing(f"'{item.name}'" for item in supervisors if item.zones is None)
    return names and (
        f" If the Supervisor of {names} spans zones, the other zones were not checked, because vCenter did not show "
        "them. The user needs the privilege Namespaces.Manage to see them."
    )


def only_supervisor(in_scope: Sequence[Supervisor]) -> Supervisor:
    if len(in_scope) > 1:
        names = listing(f"{item.name} ({item.moid})" for item in in_scope)
        raise Ambiguous(f"There are {len(in_scope)} Supervisors: {names}. Choose one with the option cluster.")
    return in_scope[0]


def home_supervisor(namespace: str, home: str | None, in_scope: Sequence[Supervisor], scope: Scope) -> Supervisor:
    """The Supervisor that a namespace is on (`home` is the MOID of one of its clusters), or that a new one goes to."""
    if home is None:
        return only_supervisor(in_scope)
    for supervisor in in_scope:
        if home in supervisor.clusters:
            return supervisor
    raise PreconditionFailed(
        f"The namespace '{namespace}' is on the Supervisor of another cluster ({home}), not in {scope}. Namespace "
        "names are unique in a vCenter, so choose another name or correct the option cluster."
    )
