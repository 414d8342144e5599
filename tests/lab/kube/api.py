"""The administrator's client that the stand-ins and tests use. It bypasses the front, so it is never logged."""

from __future__ import annotations

import json
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPSConnection
from typing import Any
from urllib.parse import urlencode

import urllib3

from .objects import Json, name_of, path_of
from .serving import SWITCHING_PROTOCOLS, Reply

MANAGER = "lab-controller"


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


@contextmanager
def tolerating_races() -> Iterator[None]:
    """Skip a write whose object has changed or gone; the watch event that follows starts another pass."""
    try:
        yield
    except ApiError as error:
        if error.status not in (404, 409):
            raise


class Api:
    def __init__(self, port: int, ca_path: str, token: str) -> None:
        self._port, self._ca_path = port, ca_path
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": MANAGER}
        self._pool = urllib3.HTTPSConnectionPool("127.0.0.1", port, ca_certs=ca_path, maxsize=32, retries=False)

    def close(self) -> None:
        self._pool.close()

    def stream(self, method: str, path: str, body: bytes | None, headers: Any) -> urllib3.BaseHTTPResponse:
        """Send a request and return as soon as the reply's headers are in."""
        merged = urllib3.HTTPHeaderDict(headers)
        for key, value in self._headers.items():
            merged.setdefault(key, value)
        return self._pool.urlopen(
            method, path, body=body, headers=merged, preload_content=False, decode_content=False, redirect=False
        )

    def upgrade(self, method: str, path: str, headers: list[tuple[str, str]]) -> Reply:
        """Switch protocols, and return all that the server sends until it hangs up."""
        context = ssl.create_default_context(cafile=self._ca_path)
        with closing(HTTPSConnection("127.0.0.1", self._port, timeout=60, context=context)) as connection:
            connection.putrequest(method, path)
            for key, value in (*headers, ("Connection", "Upgrade"), ("Authorization", self._headers["Authorization"])):
                connection.putheader(key, value)
            connection.endheaders()
            with connection.getresponse() as reply:
                switched = reply.status == SWITCHING_PROTOCOLS
                return Reply(reply.status, reply.fp.read() if switched else reply.read(), reply.getheaders())

    def text(self, path: str, method: str = "GET", body: Any = None, content_type: str = "application/json") -> str:
        data = None if body is None else json.dumps(body).encode()
        headers = {**self._headers, "Content-Type": content_type}
        reply = self._pool.urlopen(method, path, body=data, headers=headers, timeout=60)
        if reply.status >= 300:
            raise ApiError(reply.status, f"{method} {path}: {reply.data.decode()}")
        return reply.data.decode()

    def get(self, path: str) -> Json | None:
        return self._unless_absent(path, "GET")

    def items(self, path: str, labels: str | None = None) -> list[Json]:
        listing = self.get(f"{path}?{urlencode({'labelSelector': labels})}" if labels else path)
        return typed_items(listing) if listing else []

    def create(self, path: str, body: Json) -> Json:
        return json.loads(self.text(path, "POST", body))

    def add(self, resource: Json) -> Json:
        """Create an object at the path that its kind implies."""
        return self.create(path_of(resource)[: -len(name_of(resource)) - 1], resource)

    def apply(self, resource: Json) -> Json:
        path = f"{path_of(resource)}?fieldManager={MANAGER}&force=true"
        return json.loads(self.text(path, "PATCH", resource, "application/apply-patch+yaml"))

    def patch(self, path: str, body: Json) -> Json:
        return json.loads(self.text(path, "PATCH", body, "application/merge-patch+json"))

    def replace(self, resource: Json, subresource: str = "") -> Json:
        return json.loads(self.text(f"{path_of(resource)}/{subresource}".rstrip("/"), "PUT", resource))

    def set_status(self, resource: Json, status: Json) -> None:
        if resource.get("status") != status:
            self.replace({**resource, "status": status}, "status")

    def delete(self, path: str) -> None:
        self._unless_absent(path, "DELETE", {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})

    def _unless_absent(self, path: str, method: str, body: Any = None) -> Json | None:
        try:
            return json.loads(self.text(path, method, body))
        except ApiError as error:
            if error.status == 404:
                return None
            raise


def typed_items(listing: Json) -> list[Json]:
    """The items of a list, which for built-in kinds arrive without their type."""
    kind = listing["kind"].removesuffix("List")
    return [{"apiVersion": listing["apiVersion"], "kind": kind, **item} for item in listing["items"]]
