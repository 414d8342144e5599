"""A loopback HTTP server that hands each request to a function."""

from __future__ import annotations

import base64
import binascii
import json
import socket
import ssl
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Callable
from urllib.parse import parse_qsl

SWITCHING_PROTOCOLS = 101


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    has_client_certificate: bool

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2]))

    def credential(self, scheme: str) -> str:
        given, value = self.headers.get("Authorization", "").partition(" ")[::2]
        return value.strip() if given.lower() == scheme else ""

    def basic_credentials(self) -> tuple[str, str]:
        try:
            return base64.b64decode(self.credential("basic")).decode().partition(":")[::2]
        except (binascii.Error, UnicodeDecodeError):
            return "", ""


@dataclass
class Reply:
    status: int
    body: bytes | Iterable[bytes] = b""
    headers: list[tuple[str, str]] = field(default_factory=list)


def json_reply(status: int, value: Any) -> Reply:
    return Reply(status, json.dumps(value).encode(), [("Content-Type", "application/json")])


def text_reply(status: int, text: str) -> Reply:
    return Reply(status, text.encode(), [("Content-Type", "text/plain; charset=utf-8")])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_GET(self) -> None:
        certified = isinstance(self.connection, ssl.SSLSocket) and bool(self.connection.getpeercert())
        reply = self.server.answer(Request(self.command, self.path, self.headers, self._read_body(), certified))
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply.status)
        for key, value in reply.headers:
            self.send_header(key, value)
        if reply.status == SWITCHING_PROTOCOLS:
            self.end_headers()
            self.wfile.write(reply.body)
            self.close_connection = True
            return
        if isinstance(reply.body, bytes):
            self.send_header("Content-Length", str(len(reply.body)))
            self.end_headers()
            self.wfile.write(reply.body)
            return
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in filter(None, reply.body):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    """Serves from the moment it is made. An answer of None closes the connection without a reply."""

    request_queue_size = 128

    def __init__(self, answer: Callable[[Request], Reply | None], tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.connections: set[socket.socket] = set()
        self.port = self.server_address[1]
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        if tls:
            # The handshake then happens on the connection's own thread.
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.1,), name=self.url, daemon=True).start()

    def server_bind(self) -> None:
        # HTTPServer would look the host's name up here, which can take seconds.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Clients that hang up or distrust the certificate are part of many tests.
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
