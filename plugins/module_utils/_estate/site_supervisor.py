"""The VM classes and the vSphere Namespaces of an exported site file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from .._core.documents import Json
from .._supervisor import namespace, vm_class
from .._supervisor.namespace import Namespace
from .._supervisor.namespace_contents import Contents
from .._supervisor.supervisor import Supervisor
from .._supervisor.vm_class import VmClass
from .._supervisor.zones import staying
from .._vcenter.inventory import Scope
from .estate import Estate
from .site_clusters import cluster_reference
from .site_options import Declared, declarable, filled
from .site_text import Omission

BUILT_IN_CLASS = re.compile(r"(best-effort|guaranteed)-(x?small|medium|large|[248]?xlarge)")
# vCenter makes one for each Supervisor Service, such as svc-tkg-domain-c8.
SERVICE_NAMESPACE = re.compile(r"svc-.+-domain-c[0-9]+")


def class_items(estate: Estate) -> list[Declared | Omission]:
    """Classes belong to the whole vCenter, so a narrower scope takes those that its namespaces bind."""
    bound = {name for item in estate.namespaces for name in item.vm_classes}
    return [
        _class_item(item)
        for item in estate.classes
        if (item.devices or not BUILT_IN_CLASS.fullmatch(item.name))
        and (estate.scope == Scope() or item.name in bound)
        and not item.removing
    ]


def users_namespaces(namespaces: Iterable[Namespace]) -> list[Namespace]:
    """Without the namespaces that vCenter manages or is deleting."""
    return [item for item in namespaces if item.state != "removing" and not SERVICE_NAMESPACE.fullmatch(item.name)]


def namespace_items(estate: Estate) -> list[Declared | Omission]:
    clusters = {cluster.moid: cluster for cluster in estate.inventory.clusters(Scope())}
    # The vCenter may have further Supervisors outside a narrower scope.
    is_only_one = len(estate.supervisors) == 1 and estate.scope == Scope()
    homes = {
        moid: (home, {} if is_only_one else cluster_reference(estate.inventory, clusters[home.moid]))
        for home in estate.supervisors
        if home.moid in clusters
        for moid in home.clusters
    }
    return [
        _namespace_item(estate, item, *homes[item.cluster])
        if item.cluster in homes
        else Omission(f"Left out: namespace {item.name}. Its Supervisor could not be read.")
        for item in users_namespaces(estate.namespaces)
    ]


def _class_item(current: VmClass) -> Declared | Omission:
    def plan(options: Json) -> list[str]:
        return vm_class.describe(current, vm_class.wanted_class(vm_class.parse_request(options), current, ()))

    settings = current.settings()
    implied = {"cpu_reservation": 0, "memory_reservation": 100 if current.devices else 0}
    options = {name: value for name, value in settings.items() if (name, value) not in implied.items()}
    return declarable(f"VM class {current.name}", {"name": current.name}, _tidied(options), plan)


def _namespace_item(estate: Estate, current: Namespace, home: Supervisor, place: Json) -> Declared | Omission:
    catalogue = replace(estate.catalogue, vm_classes={item.name: item.vms for item in estate.classes})

    def plan(options: Json) -> list[str]:
        namespace.require_no_error(current)
        request = namespace.parse_request(options)
        wanted = namespace.wanted_namespace(request, current, catalogue)
        missing = [item.message for item in namespace.unmet_bindings(request, catalogue)]
        return namespace.describe(current, wanted, catalogue, Contents()) + missing

    options = _tidied(namespace.settings(current, catalogue))
    zones = staying(current.zones).values()
    has_choice = len(zones) > 1 or len(home.zones or ()) > 1
    if not has_choice and not any(zone.vm_reservations or zone.reserved_only for zone in zones):
        # Every namespace has a zone, even on a Supervisor that has no other zone to choose.
        options.pop("zones", None)
    return declarable(f"namespace {current.name}", {"name": current.name, **place}, options, plan)


def _tidied(value: Any) -> Any:
    """Without what is unset, at any depth."""
    if isinstance(value, Mapping):
        return filled({key: _tidied(item) for key, item in value.items()})
    return list(map(_tidied, value)) if isinstance(value, list) else value
