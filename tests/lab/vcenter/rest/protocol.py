"""What every REST route shares: errors, routes, and checking a body against its schema."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..model import Session
from ..state import State

# Every other error type is a 400.
STATUSES = {
    "UNAUTHENTICATED": 401,
    "UNAUTHORIZED": 403,
    "NOT_FOUND": 404,
    "OPERATION_NOT_FOUND": 404,
    "CONCURRENT_CHANGE": 409,
    "INTERNAL_SERVER_ERROR": 500,
    "ERROR": 500,
    "SERVICE_UNAVAILABLE": 503,
    "TIMED_OUT": 504,
}
Json = dict[str, Any]


class ApiError(Exception):
    def __init__(self, error_type: str, message: str, data: Json | None = None) -> None:
        super().__init__(message)
        self.error_type, self.data = error_type, data

    def as_json(self) -> Json:
        data = {"data": self.data} if self.data else {}
        return {"error_type": self.error_type, "messages": [message(str(self))], **data}


@dataclass(frozen=True)
class Call:
    state: State
    session: Session
    body: Any
    query: dict[str, str]
    client_token: str | None = None

    def require(self, privilege: str) -> None:
        if not self.session.user.may(privilege):
            raise ApiError("UNAUTHORIZED", "Permission to perform this operation was denied.")


@dataclass(frozen=True)
class Route:
    """Each {} of `path` is passed to the handler, after the Call. `privileges` are separated by spaces."""

    method: str
    path: str
    handler: Callable[..., Any]
    privileges: str | None = None
    since: tuple[int, int, int] = (7, 0, 0)
    action: str | None = None
    # It changes nothing, though it is no GET.
    reads: bool = False
    # It needs vmw-task=true, and returns the id of a task.
    task: bool = False
    # It returns the id of something new.
    creates: bool = False


def invalid(message: str) -> ApiError:
    return ApiError("INVALID_ARGUMENT", message)


def checked(value: Any, schema: Any, where: str = "spec") -> Any:
    """`value` without its nulls, or INVALID_ARGUMENT.

    A schema is a type, a tuple of choices, a list of one schema, or a dict of schemas in which `key?` is optional.
    """
    if isinstance(schema, dict):
        return _checked_structure(checked(value, dict, where), schema, where)
    if isinstance(schema, list):
        return [checked(item, schema[0], where) for item in checked(value, list, where)]
    if isinstance(schema, tuple):
        valid = value in schema
    else:
        valid = isinstance(value, schema) and isinstance(value, bool) == (schema is bool)
    if not valid:
        raise invalid(f"Invalid value {value!r} for field {where}.")
    return value


def _checked_structure(value: Json, schema: Json, where: str) -> Json:
    members = {key.rstrip("?"): member for key, member in schema.items()}
    given = {key: member for key, member in value.items() if member is not None}
    for key in given:
        if key not in members:
            raise invalid(f"Unexpected field {where}.{key}.")
    for key in schema:
        if not key.endswith("?") and key not in given:
            raise invalid(f"Field {where}.{key} is missing.")
    return {key: checked(member, members[key], f"{where}.{key}") for key, member in given.items()}


def check_dns_label(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name):
        raise invalid(f"The name {name!r} is not a DNS label.")


def message(text: str) -> Json:
    return {"id": "lab.message", "default_message": text, "args": []}
