"""Receives each connection of a simulation that was meant for a server outside the lab.

One port serves three kinds of client, told apart by their first byte: TLS, the guard's questions, and a proxy's users.
"""

from __future__ import annotations

import json
import socket
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from ..lab import Lab
from ..vcenter.server import LOOPBACK, Incoming, Server
from ..vcenter.traffic import Reply
from .document import Json

TLS_HANDSHAKE = b"\x16"
OWN_NAMES = (LOOPBACK, "localhost")
VCENTER_PATHS = (
    *("/sdk", "/pbm/", "/vsanHealth", "/rest/"),
    *(f"/api/{name}" for name in ("session", "vcenter", "esx", "content", "cis", "appliance")),
)
REFUSAL = "A simulation can connect only to the simulated vCenter and Supervisor"


class Gateway(Server):
    """The lab's vCenter answers any request for a vCenter. `stand_in` gets each question of the guard first."""

    def __init__(self, lab: Lab, stand_in: Callable[[Json], str | None]) -> None:
        self.vcenters: set[str] = set()
        self._named: set[str] = set()
        self._lab, self._stand_in = lab, stand_in
        super().__init__(0, self._respond)

    @property
    def refused(self) -> set[str]:
        return self._named - self.vcenters

    def finish_request(self, request: socket.socket, client_address: tuple[str, int]) -> None:
        with suppress(OSError, ValueError):
            if request.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE or self._opens_tunnel(request):
                super().finish_request(request, client_address)

    def _opens_tunnel(self, request: socket.socket) -> bool:
        with request.makefile("rb") as lines:
            first = lines.readline()
            if first.startswith(b"{"):
                request.sendall(json.dumps(self._answer(json.loads(first))).encode() + b"\n")
                return False
            while lines.readline().strip():
                pass
        method, target, _version = first.decode("latin-1").split()
        self._named.update(filter(None, [urlsplit(f"//{target}" if method == "CONNECT" else target).hostname]))
        status = "200 OK" if method == "CONNECT" else f"403 {REFUSAL}\r\nContent-Length: 0"
        request.sendall(f"HTTP/1.1 {status}\r\n\r\n".encode())
        return method == "CONNECT"

    def _answer(self, question: Json) -> int | str | None:
        answer = self._stand_in(question)
        if "program" in question:
            self._named.add(f"the program {question['program']}")
        if "host" not in question:
            return answer
        # Another port on loopback may be a tunnel to the real vCenter.
        if question["host"] in OWN_NAMES and question["port"] in {self.port, *self._lab.ports}:
            return question["port"]
        self._named.add(question["host"].lower())
        return self.port

    def _respond(self, incoming: Incoming) -> Reply | None:
        if not incoming.path.startswith(VCENTER_PATHS):
            return Reply(403, REFUSAL.encode(), "text/plain")
        self.vcenters.add(urlsplit(f"//{incoming.headers.get('Host', '')}").hostname or "")
        return self._lab.vcenter.answer(incoming)
