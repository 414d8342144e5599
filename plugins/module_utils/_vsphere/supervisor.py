"""Reads Supervisors."""

from __future__ import annotations

from typing import Any

from .._domain.connection import Address, Connection, parse_address
from .._domain.errors import PreconditionFailed
from .._domain.host import Host
from .._domain.inventory import Scope, unescape
from .._domain.supervisor import Supervisor, no_supervisor, only_supervisor
from .._domain.text import natural_key
from .host import read_hosts
from .rest import Rest, segment
from .vcenter import VCenter, vcenter_session

CLUSTERS = "/vcenter/namespace-management/clusters"
NAMESPACES = "/vcenter/namespaces/instances"


def read_supervisors(vcenter: VCenter, scope: Scope) -> list[Supervisor]:
    supervisors = [
        Supervisor(unescape(item["cluster_name"]), item["cluster"], item["config_status"], item["kubernetes_status"])
        for item in vcenter.rest.get(CLUSTERS, "list the Supervisors")
    ]
    if scope.cluster or scope.datacenter:
        in_scope = {cluster.moid for cluster in vcenter.inventory.clusters(scope)}
        supervisors = [item for item in supervisors if item.moid in in_scope]
    return sorted(supervisors, key=lambda item: natural_key(item.name))


def require_supervisors(vcenter: VCenter, scope: Scope) -> list[Supervisor]:
    supervisors = read_supervisors(vcenter, scope)
    if not supervisors:
        raise no_supervisor(scope, read_supervisors(vcenter, Scope()))
    return supervisors


def read_supervisor_hosts(vcenter: VCenter, scope: Scope) -> list[Host]:
    """The hosts of the cluster that `scope` names, or else of the clusters of its Supervisors."""
    if scope.cluster:
        return read_hosts(vcenter.soap, vcenter.inventory.hosts(scope))
    clusters = [supervisor.moid for supervisor in require_supervisors(vcenter, scope)]
    return read_hosts(vcenter.soap, vcenter.inventory.hosts_of(clusters))


def read_details(rest: Rest, supervisor: Supervisor) -> dict[str, Any]:
    return dict(rest.get(f"{CLUSTERS}/{segment(supervisor.moid)}", f"read the Supervisor of '{supervisor.name}'"))


def read_endpoint(rest: Rest, supervisor: Supervisor) -> str | None:
    return read_details(rest, supervisor).get("api_server_cluster_endpoint") or None


def read_namespace_homes(rest: Rest) -> dict[str, str | None]:
    """For each vSphere Namespace, the MOID of its Supervisor's cluster."""
    return {item["namespace"]: item.get("cluster") for item in rest.get(NAMESPACES, "list the vSphere Namespaces")}


def supervisor_address(
    connection: Connection, datacenter: str | None, cluster: str | None, namespace: str | None
) -> Address:
    """Where a Supervisor's Kubernetes API is. Among several Supervisors, the namespace's own is meant."""
    with vcenter_session(connection) as vcenter:
        supervisors = require_supervisors(vcenter, Scope(datacenter, cluster))
        if len(supervisors) > 1 and namespace:
            home = read_namespace_homes(vcenter.rest).get(namespace)
            supervisors = [item for item in supervisors if item.moid == home] or supervisors
        supervisor = only_supervisor(supervisors)
        endpoint = read_endpoint(vcenter.rest, supervisor)
    if endpoint is None:
        raise PreconditionFailed(
            f"The Supervisor of '{supervisor.name}' has no API endpoint yet; its state is {supervisor.config_status}."
        )
    return parse_address(endpoint, "The Supervisor's endpoint")
