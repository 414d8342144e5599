"""A proxy that refuses everything, so that a check which reaches beyond the lab fails even where it could get out."""

from __future__ import annotations

import contextlib
import socket
import socketserver
import threading

LAB_HOSTS = ("127.0.0.1", "localhost", "::1")
PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
EXEMPTION_VARIABLES = ("no_proxy", "NO_PROXY")


class _Refusal(socketserver.StreamRequestHandler):
    timeout = 10
    server: RefusingProxy

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            request = self.rfile.readline(1000).decode(errors="replace").rpartition(" ")[0]
            if request:
                self.server.refused.append(request)
                while self.rfile.readline(1000).strip():
                    pass
                self.wfile.write(b"HTTP/1.1 403 A check must not leave the lab\r\nContent-Length: 0\r\n\r\n")


class RefusingProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__((LAB_HOSTS[0], 0), _Refusal)
        self.refused: list[str] = []
        self._open = True
        self._thread = threading.Thread(target=self._accept, name="refusing proxy", daemon=True)
        self._thread.start()

    @property
    def env(self) -> dict[str, str]:
        url = f"http://{LAB_HOSTS[0]}:{self.server_address[1]}"
        return dict.fromkeys(PROXY_VARIABLES, url) | dict.fromkeys(EXEMPTION_VARIABLES, ",".join(LAB_HOSTS))

    def take_complaint(self) -> str:
        """Return what was refused since the last call, in words, or nothing."""
        refused, self.refused = self.refused, []
        return f"tried to leave the lab: {', '.join(dict.fromkeys(refused))}" if refused else ""

    def server_close(self) -> None:
        self._open = False
        # A connection wakes the accept loop.
        socket.create_connection(self.socket.getsockname(), timeout=10).close()
        self._thread.join()
        super().server_close()

    def _accept(self) -> None:
        while self._open:
            self.handle_request()
