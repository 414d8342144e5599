"""A small client for vCenter's REST API, which logs in on first use."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

from ..._core import errors
from ..._core.connection import Connection
from ..._core.io.waiting import retrying
from .http import KeptOpen, Reply, basic_authorization, send

SESSION = "/api/session"
SESSION_HEADER = "vmware-api-session-id"

ERRORS_BY_TYPE: dict[str, type[errors.GpuopsError]] = {
    "ALREADY_EXISTS": errors.PreconditionFailed,
    "INVALID_ARGUMENT": errors.InvalidInput,
    "NOT_ALLOWED_IN_CURRENT_STATE": errors.PreconditionFailed,
    "NOT_FOUND": errors.NotFound,
    "OPERATION_NOT_FOUND": errors.Unsupported,
    "RESOURCE_IN_USE": errors.PreconditionFailed,
    "UNAUTHENTICATED": errors.AuthenticationFailed,
    "UNSUPPORTED": errors.Unsupported,
}


def segment(name: str) -> str:
    return quote(name, safe="")


def login_refused(connection: Connection) -> errors.AuthenticationFailed:
    return errors.AuthenticationFailed(
        f"vCenter {connection.address} refused the login of {connection.username}. "
        "Check the password, and that the user name has its domain."
    )


class Rest:
    """`doing` completes "Cannot ..." in errors. REST faults name no privilege, so the caller does."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._token: str | None = None
        self._logging_in = threading.Lock()
        self._kept = KeptOpen()
        # As `Soap.accepted`.
        self.accepted: set[str] = set()

    def get(self, path: str, doing: str, privilege: str = "System.Read") -> Any:
        return _decode(retrying(lambda: self._send("GET", path)), doing, privilege)

    def find(self, path: str, doing: str, privilege: str = "System.Read") -> Any:
        """Like `get`, but None for an object that does not exist."""
        try:
            return self.get(path, doing, privilege)
        except errors.NotFound:
            return None

    def query(self, path: str, body: Any, doing: str, privilege: str) -> Any:
        """A POST that changes nothing, and so is safe to repeat."""
        return _decode(retrying(lambda: self._send("POST", path, body)), doing, privilege)

    def write(self, method: str, path: str, body: Any, doing: str, privilege: str) -> Any:
        answer = _decode(self._send(method, path, body, is_write=True), doing, privilege)
        self.accepted.add(doing)
        return answer

    def log_out(self) -> None:
        if self._token:
            headers = {SESSION_HEADER: self._token}
            with suppress(errors.GpuopsError):
                retrying(lambda: send(self._connection, "DELETE", SESSION, headers=headers, kept=self._kept))
        self._kept.close()

    def _send(self, method: str, path: str, body: Any = None, is_write: bool = False) -> Reply:
        def attempt(token: str) -> Reply:
            return send(
                self._connection,
                method,
                f"/api{path}",
                headers={SESSION_HEADER: token, "Content-Type": "application/json"},
                body=None if body is None else json.dumps(body).encode(),
                is_write=is_write,
                kept=self._kept,
            )

        token = self._session()
        reply = attempt(token)
        return attempt(self._session(expired=token)) if reply.status == 401 else reply

    def _session(self, expired: str | None = None) -> str:
        """Calls in parallel share one login, since a second one would never be logged out."""
        with self._logging_in:
            if self._token == expired:
                self._token = None
            self._token = self._token or retrying(self._log_in)
            return self._token

    def _log_in(self) -> str:
        headers = basic_authorization(self._connection)
        reply = send(self._connection, "POST", SESSION, headers=headers, kept=self._kept)
        if reply.status == 401:
            raise login_refused(self._connection)
        if reply.status == 404:
            raise errors.Unsupported(
                f"{self._connection.address} has no REST API. Give the address of a vCenter, 7.0 Update 3 or later."
            )
        return str(_decode(reply, f"log in to {self._connection.address}", "System.View"))


@contextmanager
def rest_session(connection: Connection) -> Iterator[Rest]:
    rest = Rest(connection)
    try:
        yield rest
    finally:
        rest.log_out()


def _decode(reply: Reply, doing: str, privilege: str) -> Any:
    try:
        content = json.loads(reply.body) if reply.body else None
    except ValueError:
        raise errors.ConnectionFailed(
            f"Cannot {doing}: the answer (HTTP {reply.status}) is not JSON. Is this address a vCenter?"
        ) from None
    if 200 <= reply.status < 300:
        return content
    fault = content if isinstance(content, dict) else {}
    error_type = "UNAUTHORIZED" if reply.status == 403 else fault.get("error_type") or f"HTTP {reply.status}"
    raise fault_error({**fault, "error_type": error_type}, doing, privilege)


def fault_error(fault: Mapping[str, Any], doing: str, privilege: str) -> errors.GpuopsError:
    """For the body of a refusal, and for the `error` of a task."""
    error_type = fault.get("error_type") or "ERROR"
    if error_type == "UNAUTHORIZED":
        return errors.PermissionDenied(f"Cannot {doing}: the user lacks the privilege {privilege}.")
    detail = " ".join([*map(message_text, fault.get("messages") or ()), *error_notes(fault.get("data"))])
    kind = ERRORS_BY_TYPE.get(error_type, errors.TaskFailed)
    error = kind(f"Cannot {doing}: vCenter answered {error_type}. {detail}".strip())
    error.error_type = error_type
    return error


def message_text(message: Mapping[str, Any] | None) -> str:
    return str((message or {}).get("default_message") or "").strip()


def error_notes(document: Any) -> list[str]:
    """The texts of all error notifications, at whatever depth vLCM put them."""
    if not isinstance(document, Mapping):
        return []
    own = [
        message_text(note.get(part))
        for note in document.get("errors") or ()
        for part in ("message", "resolution")
        if isinstance(note, Mapping)
    ]
    return list(
        dict.fromkeys(filter(None, [*own, *(text for part in document.values() for text in error_notes(part))]))
    )
