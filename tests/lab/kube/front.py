"""What clients talk to. It authenticates, logs and disturbs requests, and passes them on as their user.

The API server caches a good token for ten seconds, so tokens that tests expire have to be checked out here.
"""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Callable

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError

from .api import Api
from .serving import SWITCHING_PROTOCOLS, Reply, Request, json_reply

HOP_HEADERS = {"authorization", "connection", "content-length", "date", "host", "server", "transfer-encoding"}
REASONS = {409: "Conflict", 422: "Invalid", 500: "InternalError"}


@dataclass(frozen=True)
class Identity:
    user: str
    groups: tuple[str, ...] = ()


ANONYMOUS = Identity("system:anonymous", ("system:unauthenticated",))


@dataclass
class LoggedRequest:
    method: str
    path: str
    query: dict[str, str]
    user: str | None
    agent: str
    body: Any
    status: int | None = None

    @property
    def is_write(self) -> bool:
        dry_run = "dryRun" in self.query or (self.method == "DELETE" and "dryRun" in (self.body or {}))
        review = re.match(r"/apis/(authorization|authentication)\.k8s\.io/", self.path)
        return self.method != "GET" and not dry_run and not review


class RequestLog:
    def __init__(self) -> None:
        self.requests: list[LoggedRequest] = []

    @property
    def writes(self) -> list[LoggedRequest]:
        return [request for request in self.requests if request.is_write]

    def clear(self) -> None:
        self.requests.clear()


@dataclass
class _Rule:
    method: str
    pattern: str
    times: int | None
    skip: int = 0
    action: Callable[[], object] | None = None
    reply: Reply | None = None
    drop: bool = False

    def takes(self, request: Request) -> bool:
        if self.times == 0 or self.method not in ("*", request.method) or not re.search(self.pattern, request.path):
            return False
        if self.skip:
            self.skip -= 1
            return False
        if self.times:
            self.times -= 1
        return True


def refusal(status: int, message: str) -> Reply:
    reason = REASONS.get(status, HTTPStatus(status).phrase.replace(" ", ""))
    body = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
    return json_reply(status, {**body, "message": message, "reason": reason, "code": status})


class Front:
    def __init__(
        self,
        api: Api,
        identify: Callable[[Request], Identity | None],
        veto: Callable[[Request], Reply | None] = lambda request: None,
    ) -> None:
        self.log = RequestLog()
        self._api = api
        self._identify = identify
        self._veto = veto
        self._rules: list[_Rule] = []
        self._intercept: Callable[[LoggedRequest], str | None] | None = None
        self._lock = threading.Lock()

    def fail_requests(
        self,
        method: str,
        pattern: str,
        status: int = 500,
        times: int | None = 1,
        message: str = "injected failure",
        skip: int = 0,
    ) -> None:
        self._rules.append(_Rule(method, pattern, times, skip, reply=refusal(status, message)))

    def drop_replies(self, method: str, pattern: str, times: int | None = 1, skip: int = 0) -> None:
        self._rules.append(_Rule(method, pattern, times, skip, drop=True))

    def clear_faults(self) -> None:
        self._rules.clear()
        self._intercept = None

    def intercept(self, decide: Callable[[LoggedRequest], str | None]) -> None:
        """`decide` says what is lost of each exchange: the "request", the "reply" or nothing."""
        self._intercept = decide

    def before_request(self, method: str, pattern: str, action: Callable[[], object], skip: int = 0) -> None:
        self._rules.append(_Rule(method, pattern, 1, skip=skip, action=action))

    def reset(self) -> None:
        self.clear_faults()
        self.log.clear()

    def disturbed(self, request: Request, handle: Callable[[Request], Reply]) -> Reply | None:
        """Apply the faults to a request that is not for the API server."""
        rules = self._fire_rules(request)
        return _delivered(_injected(rules) or handle(request), rules)

    def answer(self, request: Request) -> Reply | None:
        rules = self._fire_rules(request)
        has_credentials = request.has_client_certificate or request.credential("bearer")
        identity = self._identify(request) if has_credentials else ANONYMOUS
        agent = request.headers.get("User-Agent", "")
        user = identity.user if identity else None
        entry = LoggedRequest(request.method, request.path, request.query, user, agent, _parsed(request.body))
        lost = self._intercept(entry) if self._intercept else None
        if lost == "request":
            return None
        self.log.requests.append(entry)
        if identity is None:
            reply = refusal(401, "Unauthorized")
        else:
            reply = _injected(rules) or self._veto(request) or self._forward(request, identity)
        entry.status = reply.status
        return None if lost else _delivered(reply, rules)

    def _fire_rules(self, request: Request) -> list[_Rule]:
        with self._lock:
            rules = [rule for rule in self._rules if rule.takes(request)]
        for rule in rules:
            if rule.action:
                rule.action()
        return rules

    def _forward(self, request: Request, identity: Identity) -> Reply:
        headers = [
            (key, value)
            for key, value in request.headers.items()
            if key.lower() not in HOP_HEADERS and not key.lower().startswith("impersonate-")
        ]
        headers += [("Impersonate-User", identity.user), *(("Impersonate-Group", group) for group in identity.groups)]
        if "Upgrade" in request.headers:
            return self._upgrade(request, headers)
        try:
            reply = self._api.stream(request.method, request.target, request.body or None, headers)
            endless = any(request.query.get(key, "").lower() in ("1", "true") for key in ("watch", "follow"))
            body = _relay(reply) if endless else reply.read(decode_content=False)
        except HTTPError as error:
            return refusal(503, f"the API server did not answer: {error}")
        return Reply(reply.status, body, [item for item in reply.headers.items() if item[0].lower() not in HOP_HEADERS])

    def _upgrade(self, request: Request, headers: list[tuple[str, str]]) -> Reply:
        try:
            reply = self._api.upgrade(request.method, request.target, headers)
        except OSError as error:
            return refusal(503, f"the API server did not answer: {error}")
        dropped = HOP_HEADERS - {"connection"} if reply.status == SWITCHING_PROTOCOLS else HOP_HEADERS
        return Reply(reply.status, reply.body, [item for item in reply.headers if item[0].lower() not in dropped])


def _injected(rules: list[_Rule]) -> Reply | None:
    return next((rule.reply for rule in rules if rule.reply), None)


def _delivered(reply: Reply, rules: list[_Rule]) -> Reply | None:
    return None if any(rule.drop for rule in rules) else reply


def _relay(reply: BaseHTTPResponse) -> Iterator[bytes]:
    with reply:
        try:
            yield from reply.stream(None, decode_content=False)
        except HTTPError as error:
            raise ConnectionError(str(error)) from error


def _parsed(body: bytes) -> Any:
    """JSON bodies as values; protobuf, which kubectl and Helm send for some kinds, is not kept."""
    try:
        return json.loads(body)
    except ValueError:
        return None
