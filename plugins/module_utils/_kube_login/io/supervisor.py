"""Logging in to a Supervisor and its workload clusters, as `kubectl vsphere login` does."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, replace

from ..._core.connection import Address, Connection, parse_address
from ..._core.documents import Json
from ..._core.errors import AuthenticationFailed, ConnectionFailed, PermissionDenied, PreconditionFailed
from ..._core.io.files import read_ca
from ..._core.io.waiting import retrying
from ..._core.plan import Unmet
from ..._core.text import near_names
from ..._kube.io.client import Kube, kube_session
from ..._kube.kubeconfig import Access, with_trust
from ..._tkg.catalog import missing_namespace
from ..._tkg.io.cluster import cluster_names
from ..._vcenter.io.http import basic_authorization, send
from ..._vcenter.io.rest import rest_session, segment

WORKLOAD_API_PORT = 6443


class NoWorkloadLogin(PreconditionFailed):
    """The Supervisor knows the user, but gave no access to the workload cluster."""


@dataclass(frozen=True)
class Supervisor:
    """`has_vcenter` is false when only the Supervisor's address is known, and `connection` then points at that."""

    connection: Connection
    address: Address
    has_vcenter: bool = True


def log_in(supervisor: Supervisor, namespace: str | None = None) -> Access:
    connection = supervisor.connection
    status, reply = _post_login(supervisor, {})
    if status == 403:
        raise PermissionDenied(
            f"The Supervisor {supervisor.address} does not let {connection.username} log in. Grant the account a role "
            "in a vSphere Namespace, with the option access of supervisor_namespace."
        )
    if not reply.get("session_id"):
        raise ConnectionFailed(
            f"{supervisor.address} gave no token for a login (HTTP {status}). Is this the address of a Supervisor?"
        )
    ca_pem = read_ca(connection.ca_path, "ca_path") if connection.ca_path and connection.validate_certs else None
    return replace(_access(supervisor, supervisor.address.host, supervisor.address, reply, ca_pem), namespace=namespace)


def log_in_to_workload(supervisor: Supervisor, namespace: str, name: str) -> Access:
    status, reply = _post_login(supervisor, {"guest_cluster_name": name, "guest_cluster_namespace": namespace})
    if not (reply.get("session_id") and reply.get("guest_cluster_server")):
        raise NoWorkloadLogin(
            f"The Supervisor {supervisor.address} gave {supervisor.connection.username} no login for cluster "
            f"{namespace}/{name} (HTTP {status}). Check with tkg_cluster_info that its control plane is up."
        )
    address = parse_address(str(reply["guest_cluster_server"]), "The workload cluster's address", WORKLOAD_API_PORT)
    ca_text = str(reply.get("guest_cluster_ca") or "")
    try:
        ca_pem = ca_text.encode() if "-----BEGIN" in ca_text else base64.b64decode(ca_text)
    except ValueError:
        raise ConnectionFailed(f"The Supervisor sent an unreadable CA for cluster {namespace}/{name}.") from None
    return _access(supervisor, name, address, reply, ca_pem)


def absent_namespace(kube: Kube, supervisor: Supervisor | None, namespace: str) -> list[Unmet]:
    """Empty if the namespace exists. Raises if it does and this user has no right in it."""
    try:
        exists = kube.find(f"/api/v1/namespaces/{namespace}") is not None
    except PermissionDenied:
        # Kubernetes answers an ordinary user the same for a missing namespace as for someone else's.
        if supervisor and supervisor.has_vcenter and not _vcenter_has_namespace(supervisor.connection, namespace):
            exists = False
        elif _can_list_clusters(kube, namespace):
            exists = True
        else:
            raise PermissionDenied(
                f"{kube.access.user_name} may not list clusters in the vSphere Namespace '{namespace}'. Check its "
                "name, and grant the role view, edit or owner with the option access of supervisor_namespace."
            ) from None
    return [] if exists else [missing_namespace(namespace)]


def absent_workload(supervisor: Supervisor, namespace: str, name: str) -> list[Unmet]:
    """Which of the namespace and the cluster do not exist."""
    with kube_session(lambda: log_in(supervisor)) as kube:
        unmet = absent_namespace(kube, supervisor, namespace)
        names = [] if unmet else cluster_names(kube, namespace)
    if name in names:
        return []
    others = near_names(name, names) if names else ""
    return [
        *unmet,
        Unmet("cluster", name, f"The cluster {namespace}/{name} does not exist. tkg_cluster creates it.{others}"),
    ]


def _can_list_clusters(kube: Kube, namespace: str) -> bool:
    try:
        cluster_names(kube, namespace)
    except PermissionDenied:
        return False
    return True


def _vcenter_has_namespace(connection: Connection, namespace: str) -> bool:
    with rest_session(connection) as rest:
        try:
            return bool(rest.find(f"/vcenter/namespaces/instances/{segment(namespace)}", f"read namespace {namespace}"))
        except PermissionDenied:
            return True


def _post_login(supervisor: Supervisor, request: Json) -> tuple[int, Json]:
    connection = supervisor.connection
    headers = {**basic_authorization(connection), "Content-Type": "application/json"}
    body = json.dumps(request).encode()
    reply = retrying(
        lambda: send(connection, "POST", "/wcp/login", headers=headers, body=body, address=supervisor.address)
    )
    if reply.status == 401:
        raise AuthenticationFailed(
            f"The Supervisor {supervisor.address} refused the login of {connection.username}. "
            "Check the password, and that the user name has its domain."
        )
    try:
        content = json.loads(reply.body)
    except ValueError:
        content = None
    return reply.status, content if reply.status == 200 and isinstance(content, dict) else {}


def _access(supervisor: Supervisor, name: str, address: Address, reply: Json, ca_pem: bytes | None) -> Access:
    connection = supervisor.connection
    cluster = {"server": f"https://{address}"}
    if connection.proxy:
        cluster["proxy-url"] = f"http://{connection.proxy}"
    access = Access(name, cluster, {"token": reply["session_id"]}, connection.username, reads_proxy_variables=False)
    return with_trust(access, connection.validate_certs, ca_pem)
