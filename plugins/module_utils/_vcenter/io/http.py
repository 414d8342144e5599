"""HTTPS with the trust and the proxy of a vCenter connection.

SOAP, REST and the Supervisor login share these settings. Redirects are not followed and proxy variables of the
environment are not read, so credentials go only where the task said.
"""

from __future__ import annotations

import base64
import http.client
import selectors
import socket
import ssl
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from ..._core.connection import Address, Connection
from ..._core.errors import ConnectionFailed, GpuopsError, InvalidInput, OutcomeUnknown
from ..._core.io.files import read_ca
from ..._core.io.trust import with_our_rules
from ..._core.io.waiting import POOL_SIZE, Transient

SOCKET_TIMEOUT_SECONDS = 120
CONNECT_TIMEOUT_SECONDS = 20
# Longer than a poll, and far shorter than a firewall remembers a connection.
LONGEST_IDLE_SECONDS = 5
NETWORK_ERRORS = (OSError, http.client.HTTPException)
BUSY_STATUSES = frozenset({502, 503, 504})
# OpenSSL's codes for a host name and for an IP address.
NAME_MISMATCH_CODES = frozenset({62, 64})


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
    certificates = read_ca(ca_path, "ca_path").decode("ascii") if ca_path else None
    try:
        return with_our_rules(ssl.create_default_context(cadata=certificates))
    except ssl.SSLError as error:
        raise InvalidInput(f"ca_path '{ca_path}' contains a damaged certificate: {error}") from None


class NotConnected(OSError):
    """No request was sent."""


class Https(http.client.HTTPSConnection):
    """The one way to a server. It makes its own tunnel, because older Pythons garble an IPv6 address in CONNECT."""

    def __init__(self, connection: Connection, target: Address) -> None:
        self._trust = tls_context(connection.validate_certs, connection.ca_path)
        self._target, self._proxy = target, connection.proxy
        super().__init__(target.host, target.port, context=self._trust)

    def connect(self) -> None:
        first_hop = self._proxy or self._target
        try:
            with socket.create_connection((first_hop.host, first_hop.port), CONNECT_TIMEOUT_SECONDS) as plain:
                plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                if self._proxy:
                    self._open_tunnel(plain)
                self.sock = self._trust.wrap_socket(plain, server_hostname=self._target.host)
        except ssl.SSLCertVerificationError:
            raise
        except NETWORK_ERRORS as error:
            via = f" (through the proxy {self._proxy})" if self._proxy else ""
            raise NotConnected(f"{_reason(error)}{via}") from None
        self.sock.settimeout(SOCKET_TIMEOUT_SECONDS)

    def _open_tunnel(self, plain: socket.socket) -> None:
        target = Address(self._target.host.encode("idna").decode(), self._target.port)
        plain.sendall(f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n".encode())
        with http.client.HTTPResponse(plain, method="CONNECT") as response:
            response.begin()
        if response.status == http.client.PROXY_AUTHENTICATION_REQUIRED:
            raise ConnectionFailed(
                f"The proxy {self._proxy} requires a login, which is not supported. "
                f"Configure the proxy to allow {target} without a login."
            )
        if response.status != http.client.OK:
            raise http.client.HTTPException(f"{response.status} {response.reason}")


def basic_authorization(connection: Connection) -> dict[str, str]:
    login = base64.b64encode(f"{connection.username}:{connection.password}".encode()).decode()
    return {"Authorization": f"Basic {login}"}


def network_error(error: BaseException, address: Address, is_write: bool) -> GpuopsError:
    if isinstance(error, ssl.SSLCertVerificationError):
        remedy = (
            "Use a host name that is in the certificate"
            if error.verify_code in NAME_MISMATCH_CODES
            else "Give the certificate of its CA as ca_path (VMWARE_CA_PATH)"
        )
        return ConnectionFailed(
            f"The TLS certificate of {address} is not trusted: {error.verify_message.rstrip('.')}. "
            f"{remedy}, or set validate_certs to false."
        )
    reason = _reason(error)
    if is_write and not isinstance(error, NotConnected):
        return OutcomeUnknown(f"{address} did not answer a write, which may have been carried out: {reason}.")
    return Transient(f"Cannot reach {address}: {reason}. Check the host name, the port and any proxy.")


class KeptOpen:
    """Connections to one server that a read may use again, which spares it the TCP and TLS handshakes."""

    def __init__(self) -> None:
        self._idle: deque[tuple[float, Https]] = deque()

    def take(self) -> Https | None:
        with suppress(IndexError):
            while True:
                since, client = self._idle.pop()
                # An idle connection has something to read only once the server has closed it.
                if time.monotonic() - since < LONGEST_IDLE_SECONDS and not _is_readable(client.sock):
                    return client
                client.close()
        return None

    def put(self, client: Https) -> None:
        if len(self._idle) < POOL_SIZE:
            self._idle.append((time.monotonic(), client))
        else:
            client.close()

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop()[1].close()


def send(
    connection: Connection,
    method: str,
    path: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    is_write: bool = False,
    address: Address | None = None,
    kept: KeptOpen | None = None,
) -> Reply:
    """One request to the vCenter, or to `address`."""
    target = address or connection.address
    # A write connects anew: on a connection that has silently died, it would be in doubt though it never left.
    client = (kept and not is_write and kept.take()) or Https(connection, target)
    try:
        client.request(method, path, body, dict(headers or {}))
        response = client.getresponse()
        if response.status in BUSY_STATUSES:
            raise http.client.HTTPException(f"{response.status} {response.reason}")
        reply = Reply(response.status, response.read())
    except NETWORK_ERRORS as error:
        client.close()
        if kept:
            # The others are likely to be as dead as this one.
            kept.close()
        raise network_error(error, target, is_write) from None
    if kept and client.sock:
        kept.put(client)
    else:
        client.close()
    return reply


def _is_readable(sock: socket.socket) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(sock, selectors.EVENT_READ)
        return bool(selector.select(0))


def _reason(error: BaseException) -> str:
    return str(error) or type(error).__name__
