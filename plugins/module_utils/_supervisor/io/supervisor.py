"""Reads Supervisors."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._core.connection import Address, Connection, parse_address
from ..._core.errors import NotFound, PermissionDenied, PreconditionFailed, TaskFailed, Unsupported
from ..._core.text import natural_key
from ..._vcenter.host import Host
from ..._vcenter.inventory import Scope, unescape
from ..._vcenter.io.host import survey_hosts
from ..._vcenter.io.rest import Rest, segment
from ..._vcenter.io.vcenter import VCenter, vcenter_session
from ..supervisor import Supervisor, no_supervisor, only_supervisor, unread_zones

CLUSTERS = "/vcenter/namespace-management/clusters"
SUPERVISORS = "/vcenter/namespace-management/supervisors"
NAMESPACES = "/vcenter/namespaces/instances"


def read_supervisors(vcenter: VCenter, scope: Scope) -> list[Supervisor]:
    """Those with a cluster in the scope."""
    listed = [
        Supervisor(unescape(item["cluster_name"]), item["cluster"], item["config_status"], item["kubernetes_status"])
        for item in vcenter.rest.get(CLUSTERS, "list the Supervisors")
    ]
    supervisors = _with_zones(vcenter, listed)
    if scope.cluster or scope.datacenter:
        in_scope = {cluster.moid for cluster in vcenter.inventory.clusters(scope)}
        supervisors = [item for item in supervisors if in_scope.intersection(item.clusters)]
    return sorted(supervisors, key=lambda item: natural_key(item.name))


def _with_zones(vcenter: VCenter, listed: list[Supervisor]) -> list[Supervisor]:
    """The list by cluster may have a Supervisor that spans zones once, once for each cluster, or not at all."""
    try:
        summaries = vcenter.rest.get(f"{SUPERVISORS}/summaries", "list the Supervisors")["items"]
    except (NotFound, Unsupported):
        # vSphere 7 has neither the route nor zones.
        return listed
    except (PermissionDenied, TaskFailed):
        summaries = []
    by_cluster, found = {item.moid: item for item in listed}, []
    for summary in summaries:
        key, info = summary["supervisor"], summary["info"]
        zones = _read_zones(vcenter.rest, key)
        clusters = [moid for zone in zones.values() for moid in zone]
        own = [by_cluster.pop(moid) for moid in clusters if moid in by_cluster]
        if clusters and not own:
            names = {cluster.moid: cluster.name for cluster in vcenter.inventory.clusters(Scope())}
            name = names.get(clusters[0], info["name"])
            own = [Supervisor(name, clusters[0], info["config_status"], info["kubernetes_status"])]
        own = [replace(item, id=key) for item in own]
        found += [replace(own[0], zones=zones, zonal_id=key)] if len(clusters) > 1 else own
    return [*found, *(replace(item, zones=None) for item in by_cluster.values())]


def _read_zones(rest: Rest, key: str) -> dict[str, list[str]]:
    """Empty if they cannot be read, so that one Supervisor's fault does not hide the others."""
    try:
        topology = rest.get(f"{SUPERVISORS}/{segment(key)}/topology", "read a Supervisor's zones")
    except (NotFound, PermissionDenied, TaskFailed):
        return {}
    return {item["zone"]: item["clusters"] for item in topology}


def require_supervisors(vcenter: VCenter, scope: Scope) -> list[Supervisor]:
    supervisors = read_supervisors(vcenter, scope)
    if not supervisors:
        raise no_supervisor(scope, read_supervisors(vcenter, Scope()))
    return supervisors


def read_supervisor_hosts(vcenter: VCenter, scope: Scope) -> tuple[list[Host], str]:
    """The hosts of the scope's Supervisors, or of a named cluster that has none yet, and what may be left out."""
    supervisors = (read_supervisors if scope.cluster else require_supervisors)(vcenter, scope)
    clusters = [key for supervisor in supervisors for key in supervisor.clusters]
    hosts = vcenter.inventory.hosts_of(clusters) if clusters else vcenter.inventory.hosts(scope)
    return survey_hosts(vcenter.soap, hosts), unread_zones(supervisors)


def read_details(rest: Rest, supervisor: Supervisor) -> dict[str, Any]:
    return dict(rest.get(f"{CLUSTERS}/{segment(supervisor.moid)}", f"read the Supervisor of '{supervisor.name}'"))


def read_endpoint(rest: Rest, supervisor: Supervisor) -> str | None:
    return read_details(rest, supervisor).get("api_server_cluster_endpoint") or None


def read_namespace_homes(rest: Rest) -> dict[str, str | None]:
    """For each vSphere Namespace, the MOID of one of its Supervisor's clusters."""
    doing = "list the vSphere Namespaces"
    homes = {item["namespace"]: item.get("cluster") or None for item in rest.get(NAMESPACES, doing)}
    if None in homes.values():
        # That route is for Supervisors on one cluster.
        owners = {item["namespace"]: item["supervisor"] for item in rest.get(f"{NAMESPACES}/v2", doing)}
        zones = {key: _read_zones(rest, key) for key in set(owners.values())}
        for name, key in owners.items():
            homes[name] = homes.get(name) or next((moid for zone in zones[key].values() for moid in zone), None)
    return homes


def supervisor_address(
    connection: Connection, datacenter: str | None, cluster: str | None, namespace: str | None
) -> Address:
    """Where a Supervisor's Kubernetes API is. Among several Supervisors, the namespace's own is meant."""
    with vcenter_session(connection) as vcenter:
        supervisors = require_supervisors(vcenter, Scope(datacenter, cluster))
        if len(supervisors) > 1 and namespace:
            home = read_namespace_homes(vcenter.rest).get(namespace)
            supervisors = [item for item in supervisors if home in item.clusters] or supervisors
        supervisor = only_supervisor(supervisors)
        endpoint = read_endpoint(vcenter.rest, supervisor)
    if endpoint is None:
        raise PreconditionFailed(
            f"The Supervisor of '{supervisor.name}' has no API endpoint yet; its state is {supervisor.config_status}."
        )
    return parse_address(endpoint, "The Supervisor's endpoint")
