"""The request log, and the rules that make chosen requests go wrong."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any


@dataclass
class Request:
    protocol: str
    call: str
    target: str | None = None
    arguments: Any = field(default=None, repr=False)
    query: dict[str, str] = field(default_factory=dict, repr=False)
    write: bool = False
    status: int | None = None
    fault: str | None = None


@dataclass
class Reply:
    status: int
    body: bytes = b""
    content_type: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)
    fault: str | None = None


@dataclass
class Rule:
    pattern: str
    nth: int = 1
    times: int | None = 1
    target: str | None = None
    fault: Any = None
    in_task: bool = False
    status: int | None = None
    error_type: str | None = None
    # request or reply
    drop: str | None = None
    callback: Callable[[Request], object] | None = None
    # Gives the body of the reply in place of the true one.
    rewrite: Callable[[bytes], bytes] | None = None
    matches: int = 0
    hits: int = 0

    @property
    def fails(self) -> bool:
        return self.fault is not None or self.status is not None or self.error_type is not None

    def fires(self, request: Request) -> bool:
        if not fnmatchcase(request.call, self.pattern) or self.target not in (None, request.target):
            return False
        self.matches += 1
        if self.matches < self.nth or self.hits == self.times:
            return False
        self.hits += 1
        return True


@dataclass
class Cut:
    """A client that dies at one of its writes. With `lands`, vCenter still carries that write out."""

    writes_left: int
    lands: bool
    request: Request | None = None

    def rules(self, request: Request) -> list[Rule]:
        self.writes_left -= request.write
        if self.writes_left:
            return []
        self.request = request
        return [Rule("*", drop="reply" if self.lands else "request")]


@dataclass
class Exchange:
    """A decoded request, and the way to answer it: truly, or with the failure that a rule asks for."""

    request: Request
    answer: Callable[[Rule | None], Reply]


class Traffic:
    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.rules: list[Rule] = []
        self.cut: Cut | None = None
        self.peak_concurrency = 0
        self._in_flight = 0
        self._lock = threading.Lock()

    @contextmanager
    def admit(self, request: Request) -> Iterator[list[Rule]]:
        """Log the request, and give the rules that fire on it."""
        with self._lock:
            if self.cut and self.cut.request:
                fired = [Rule("*", drop="request")]
            else:
                self.requests.append(request)
                fired = [rule for rule in self.rules if rule.fires(request)]
                fired += self.cut.rules(request) if self.cut else []
            self._in_flight += 1
            self.peak_concurrency = max(self.peak_concurrency, self._in_flight)
        try:
            yield fired
        finally:
            with self._lock:
                self._in_flight -= 1

    def clear(self) -> None:
        with self._lock:
            self.requests, self.peak_concurrency = [], 0
