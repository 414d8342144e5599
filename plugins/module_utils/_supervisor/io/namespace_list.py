"""Reads every namespace of a scope, with no more than the Read-only role."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from ..._core.errors import PermissionDenied, TaskFailed
from ..._core.io.waiting import in_parallel
from ..._core.text import listing, natural_key, near_names
from ..._vcenter.inventory import Scope
from ..._vcenter.io.rest import Rest
from ..._vcenter.io.vcenter import VCenter
from ..namespace import Catalogue, Namespace
from ..namespace_list import NamespaceList, unique_names
from .library import read_library_names
from .namespace import read_namespace, read_policy_names
from .supervisor import read_namespace_homes, read_supervisors
from .zones import ZONES_SINCE, with_zones


def read_namespaces(vcenter: VCenter, scope: Scope, names: Collection[str] | None = None) -> NamespaceList:
    """The catalogue has no VM classes, and zones have no settings."""
    rest = vcenter.rest
    supervisors, has_zones = read_supervisors(vcenter, scope), vcenter.soap.version >= ZONES_SINCE
    homes = {moid: item for item in supervisors for moid in item.clusters}
    listed = read_namespace_homes(rest)
    narrowed = bool(scope.cluster or scope.datacenter)
    known = sorted((name for name, home in listed.items() if home in homes or not narrowed), key=natural_key)
    unread = [
        f"There is no namespace '{name}' in {scope}.{near_names(name, known)}"
        for name in names or ()
        if name not in known
    ]

    def read(name: str) -> Namespace | str | None:
        try:
            found = read_namespace(rest, name)
            return with_zones(rest, found) if found and has_zones else found
        except (PermissionDenied, TaskFailed) as error:
            return f"The namespace '{name}' is left out. {error.message}"

    answers = in_parallel(read, [name for name in known if names is None or name in names])
    found = [item for item in answers if isinstance(item, Namespace)]
    unread += [item for item in answers if isinstance(item, str)]
    cluster_names = unique_names({item.moid: item.name for item in vcenter.inventory.clusters(Scope())})
    moids = {item.name: homes[item.cluster].moid if item.cluster in homes else item.cluster for item in found}
    clusters = {name: cluster_names.get(moid, moid) or None for name, moid in moids.items()}
    return NamespaceList(found, _read_catalogue(rest, found, unread), clusters, unread, supervisors)


def _read_catalogue(rest: Rest, namespaces: Sequence[Namespace], unread: list[str]) -> Catalogue:
    def names(kinds: str, bound: set[str], read: Callable[[Rest], dict[str, str]]) -> dict[str, str]:
        try:
            found, why = read(rest) if bound else {}, "vCenter does not show them to this user."
        except PermissionDenied as error:
            found, why = {}, error.message
        if hidden := sorted(bound - set(found)):
            unread.append(f"These {kinds} are listed by id: {listing(hidden)}. {why}")
        return {**{key: key for key in hidden}, **unique_names(found)}

    return Catalogue(
        vm_classes={},
        libraries=names("content libraries", {key for it in namespaces for key in it.libraries}, read_library_names),
        policies=names("storage policies", {key for it in namespaces for key in it.policies}, read_policy_names),
    )
