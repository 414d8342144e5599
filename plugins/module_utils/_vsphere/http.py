"""HTTPS with the trust and the proxy of a vCenter connection.

SOAP, REST and the Supervisor login share these settings. Redirects are not followed and proxy variables of the
environment are not read, so credentials go only where the task said.
"""

from __future__ import annotations

import base64
import http.client
import os
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from .._domain.connection import Address, Connection
from .._domain.errors import ConnectionFailed, GpuopsError, InvalidInput, OutcomeUnknown
from .._waiting import Transient

SOCKET_TIMEOUT_SECONDS = 120
CONNECT_TIMEOUT_SECONDS = 20
NETWORK_ERRORS = (OSError, http.client.HTTPException)
BUSY_STATUSES = frozenset({502, 503, 504})


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes


@cache
def tls_context(validate_certs: bool, ca_path: str | None) -> ssl.SSLContext:
    if not validate_certs:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context
    try:
        if ca_path and os.path.isdir(ca_path):
            return ssl.create_default_context(capath=ca_path)
        return ssl.create_default_context(cafile=ca_path)
    except OSError as error:
        raise InvalidInput(f"ca_path '{ca_path}' is not a readable file of PEM certificates: {error}") from None


def basic_authorization(connection: Connection) -> dict[str, str]:
    login = base64.b64encode(f"{connection.username}:{connection.password}".encode()).decode()
    return {"Authorization": f"Basic {login}"}


def network_error(error: BaseException, address: Address, is_write: bool) -> GpuopsError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return ConnectionFailed(
            f"The TLS certificate of {address} is not trusted: {error.verify_message}. "
            "Give vCenter's CA certificate as ca_path (VMWARE_CA_PATH), or set validate_certs to false."
        )
    reason = str(error) or type(error).__name__
    if is_write and not isinstance(error, (ConnectionRefusedError, socket.gaierror)):
        return OutcomeUnknown(f"{address} did not answer a write, which may have been carried out: {reason}.")
    return Transient(f"Cannot reach {address}: {reason}. Check the host name, the port and any proxy.")


def send(
    connection: Connection,
    method: str,
    path: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    is_write: bool = False,
    address: Address | None = None,
) -> Reply:
    """One request to the vCenter, or to `address`."""
    target = address or connection.address
    first_hop = connection.proxy or target
    context = tls_context(connection.validate_certs, connection.ca_path)
    client = http.client.HTTPSConnection(
        first_hop.host, first_hop.port, timeout=CONNECT_TIMEOUT_SECONDS, context=context
    )
    if connection.proxy:
        client.set_tunnel(target.host, target.port)
    connected = False
    try:
        client.connect()
        connected = True
        client.sock.settimeout(SOCKET_TIMEOUT_SECONDS)
        client.request(method, path, body, dict(headers or {}))
        response = client.getresponse()
        if response.status in BUSY_STATUSES:
            raise http.client.HTTPException(f"{response.status} {response.reason}")
        return Reply(response.status, response.read())
    except NETWORK_ERRORS as error:
        raise network_error(error, target, is_write and connected) from None
    finally:
        client.close()
