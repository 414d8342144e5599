"""A threaded HTTPS server on loopback that starts and stops at once."""

from __future__ import annotations

import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler

from ..tls import authority
from .traffic import Reply

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Incoming:
    method: str
    path: str
    headers: Message
    body: bytes


class Server(socketserver.ThreadingTCPServer):
    """`respond` returns None to close the connection without a reply."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int, respond: Callable[[Incoming], Reply | None]) -> None:
        super().__init__((LOOPBACK, port), _Handler)
        self.respond = respond
        self.port: int = self.server_address[1]
        self._context = authority().server_context
        self._connections: set[socket.socket] = set()
        self._stopping = False
        self._thread = threading.Thread(target=self._accept, name="lab-vcenter", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        # serve_forever would notice only at its next poll; a connection wakes the accept loop now.
        with suppress(OSError):
            socket.create_connection((LOOPBACK, self.port), timeout=5).close()
        self._thread.join()
        self.server_close()
        for connection in list(self._connections):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def finish_request(self, request: socket.socket, client_address: tuple[str, int]) -> None:
        # A client may refuse the certificate, or go away at any moment.
        with suppress(OSError):
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            with self._context.wrap_socket(request, server_side=True, do_handshake_on_connect=False) as connection:
                self._connections.add(connection)
                try:
                    if not self._stopping:
                        connection.do_handshake()
                        _Handler(connection, client_address, self)
                finally:
                    self._connections.discard(connection)

    def _accept(self) -> None:
        while not self._stopping:
            self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Server

    def _serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        reply = self.server.respond(Incoming(self.command, self.path, self.headers, body))
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        headers = {"Content-Type": reply.content_type, "Content-Length": str(len(reply.body)), **reply.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, *args: object) -> None:
        """Modules under test own stdout and stderr."""
