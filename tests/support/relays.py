"""Loopback servers that stand between a client and the lab: an HTTP proxy, and a second address for a port."""

from __future__ import annotations

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


def _pump(one, other):
    with suppress(OSError):
        while True:
            for ready in select.select([one, other], [], [])[0]:
                data = ready.recv(65536)
                if not data:
                    return
                (other if ready is one else one).sendall(data)


@contextmanager
def _serving(host, handle):
    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        daemon_threads = True

        def finish_request(self, request, client_address):
            handle(self, request)

    with Server((host, 0), None) as server:
        server.port, server.targets = server.server_address[1], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def forwarder(host, port):
    """Listens on `host`, and passes everything on to that port of 127.0.0.1."""

    def handle(server, client):
        with socket.create_connection(("127.0.0.1", port)) as onward:
            _pump(client, onward)

    return _serving(host, handle)


def proxy(host="127.0.0.1", status=200):
    """Every name leads to 127.0.0.1. `targets` lists what it was asked for. Like Squid, it wants IPv6 in brackets."""

    def handle(server, client):
        with client.makefile("rb", buffering=0) as lines:
            target = lines.readline().split()[1].decode()
            while lines.readline().strip():
                pass
        server.targets.append(target)
        answer = 400 if target.count(":") > 1 and not target.startswith("[") else status
        client.sendall(f"HTTP/1.1 {answer} Lab proxy\r\n\r\n".encode())
        if answer == 200:
            with socket.create_connection(("127.0.0.1", urlsplit(f"//{target}").port)) as onward:
                _pump(client, onward)

    return _serving(host, handle)


def has_ipv6():
    with suppress(OSError), socket.socket(socket.AF_INET6) as probe:
        probe.bind(("::1", 0))
        return True
    return False
