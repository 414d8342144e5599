"""Loaded by every Python of a simulation. It sends each connection to the lab, whatever server was named.

The gateway says which port of the lab replaces that server. Without a gateway, nothing connects.
"""

from __future__ import annotations

import errno
import importlib.machinery
import importlib.util
import json
import os
import socket
import sys
from typing import Any

LOOPBACK = "127.0.0.1"
GATEWAY, CA = "GPUOPS_LAB_GATEWAY", "GPUOPS_LAB_CA_PATH"
# The options of a task that name something which the lab has to stand in for. None of them is a login.
FORWARDED_OPTIONS = (
    *("_ansible_module_name", "components", "depots", "vib_urls", "version", "daemon_version"),
    *("subscription_url", "dest", "kubeconfig_dest"),
)
_connect, _getaddrinfo = socket.socket.connect, socket.getaddrinfo
_routes: dict[tuple[str, int], int] = {}


def ask(**question: Any) -> Any:
    with socket.socket() as gateway:
        try:
            _connect(gateway, (LOOPBACK, int(os.environ[GATEWAY])))
            gateway.sendall(json.dumps(question, default=str).encode() + b"\n")
            return json.loads(gateway.makefile("rb").readline())
        except (KeyError, OSError, ValueError):
            raise ConnectionRefusedError(errno.ECONNREFUSED, "The lab of this simulation has stopped") from None


def _task() -> dict[str, Any]:
    """A module has its options by the time that it connects, with every variable filled in."""
    encoded = getattr(sys.modules.get("ansible.module_utils.basic"), "_ANSIBLE_ARGS", None)
    options = json.loads(encoded).get("ANSIBLE_MODULE_ARGS", {}) if encoded else {}
    forwarded = {key: options[key] for key in FORWARDED_OPTIONS if options.get(key) is not None}
    return {**forwarded, "cwd": os.getcwd()}


def _route(host: Any, port: int) -> tuple[str, int]:
    key = (host.decode() if isinstance(host, bytes) else str(host), port)
    if key not in _routes:
        answer = ask(host=key[0], port=port, task=_task())
        _routes[key] = _routes[LOOPBACK, answer] = answer
    return LOOPBACK, _routes[key]


def getaddrinfo(host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> Any:
    """No name server is asked."""
    found = _getaddrinfo(LOOPBACK, port, socket.AF_INET, type, proto)
    if host in (None, LOOPBACK) or not found[0][4][1] or flags & socket.AI_PASSIVE:
        return found
    return [(*entry[:4], _route(host, entry[4][1])) for entry in found]


def connect(self: socket.socket, address: Any) -> None:
    if self.family == socket.AF_UNIX:
        return _connect(self, address)
    if (self.family, self.type) != (socket.AF_INET, socket.SOCK_STREAM):
        refuse()
    return _connect(self, _route(*address))


def connect_ex(self: socket.socket, address: Any) -> int:
    try:
        connect(self, address)
    except OSError as error:
        return error.errno or errno.ETIMEDOUT
    return 0


def refuse(*arguments: object) -> None:
    raise OSError(errno.ENETUNREACH, "A simulation reaches only the lab")


def _trust_the_lab() -> None:
    import ssl

    wrap = ssl.SSLContext.wrap_socket

    def wrap_socket(self: ssl.SSLContext, *arguments: Any, **options: Any) -> Any:
        if options.get("server_hostname"):
            self.load_verify_locations(os.environ[CA])
            options["server_hostname"] = LOOPBACK
        return wrap(self, *arguments, **options)

    ssl.SSLContext.wrap_socket = wrap_socket


def _load_the_next() -> None:
    """Python loads only the first sitecustomize on its path."""
    here = os.path.realpath(os.path.dirname(__file__))
    spec = importlib.machinery.PathFinder.find_spec(__name__, [it for it in sys.path if os.path.realpath(it) != here])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    socket.getaddrinfo, socket.socket.connect, socket.socket.connect_ex = getaddrinfo, connect, connect_ex
    socket.socket.sendto = socket.gethostbyname_ex = socket.gethostbyaddr = socket.getnameinfo = refuse
    socket.gethostbyname = lambda name: LOOPBACK
    _trust_the_lab()
    _load_the_next()
