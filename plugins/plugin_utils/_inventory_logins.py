"""Hands the login of an inventory source to the tasks of the same run, without making it a variable.

Ansible reads its inventory before it forks its workers, so they inherit this memory.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._core.connection import Connection
from ..module_utils._core.text import folded

_LOGINS: dict[tuple[str, str], Connection] = {}


def remember(connection: Connection) -> None:
    _LOGINS[connection.address.host, str(connection.address.port)] = connection


def login_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """What the source of the vCenter in `given` can add. A password goes only with its own user."""
    known = _LOGINS.get((str(given.get("hostname")), str(given.get("port"))))
    if known is None:
        return {}
    options: dict[str, Any] = {}
    if known.proxy and given.get("proxy_host") is None and given.get("proxy_port") is None:
        options = {"proxy_host": known.proxy.host, "proxy_port": known.proxy.port}
    if given.get("password") is not None:
        return options
    if given.get("username") is None:
        return {**options, "username": known.username, "password": known.password}
    same_user = folded(str(given["username"])) == folded(known.username)
    return {**options, "password": known.password} if same_user else options
