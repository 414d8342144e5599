"""Supervisors, and which one a task means."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .errors import Ambiguous, PreconditionFailed
from .inventory import Scope
from .text import listing


@dataclass(frozen=True)
class Supervisor:
    name: str
    moid: str
    config_status: str
    kubernetes_status: str


def no_supervisor(scope: Scope, everywhere: Sequence[Supervisor]) -> PreconditionFailed:
    elsewhere = f" It is enabled on: {listing(item.name for item in everywhere)}." if everywhere else ""
    return PreconditionFailed(
        f"Workload Management is not enabled in {scope}, so there is no Supervisor. "
        f"Enable it in the vSphere Client, under Workload Management.{elsewhere}"
    )


def only_supervisor(in_scope: Sequence[Supervisor]) -> Supervisor:
    if len(in_scope) > 1:
        names = listing(f"{item.name} ({item.moid})" for item in in_scope)
        raise Ambiguous(f"There are {len(in_scope)} Supervisors: {names}. Say which with the option cluster.")
    return in_scope[0]


def home_supervisor(namespace: str, home: str | None, in_scope: Sequence[Supervisor], scope: Scope) -> Supervisor:
    """The Supervisor that a namespace is on (`home` is its cluster's MOID), or that a new one goes to."""
    if home is None:
        return only_supervisor(in_scope)
    for supervisor in in_scope:
        if supervisor.moid == home:
            return supervisor
    raise PreconditionFailed(
        f"The namespace '{namespace}' is on the Supervisor of another cluster ({home}), not in {scope}. "
        "Namespace names are unique in a vCenter; choose another."
    )
