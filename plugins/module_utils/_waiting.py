"""Waiting for a state, retrying a call, and running calls side by side: three tools."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ._domain.errors import ConnectionFailed, TimedOut

T = TypeVar("T")
R = TypeVar("R")

FIRST_POLL_SECONDS = 0.1
LONGEST_POLL_SECONDS = 5.0
RETRY_PAUSES_SECONDS = (0.5, 2.0)
POOL_SIZE = 8


class Transient(ConnectionFailed):
    """A connection fault that may pass by itself."""


def wait_until(read: Callable[[], T], pending: Callable[[T], str | None], what: str, timeout: float) -> T:
    """Polls `read` until `pending` has nothing more to say about its value. An outage counts as "not yet"."""
    deadline = time.monotonic() + timeout
    pause = FIRST_POLL_SECONDS
    while True:
        try:
            value = read()
        except Transient as error:
            last_seen = error.message
        else:
            reason = pending(value)
            if reason is None:
                return value
            last_seen = reason
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimedOut(f"Gave up after {timeout:g} s of waiting for {what}. Last seen: {last_seen.rstrip('.')}.")
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, LONGEST_POLL_SECONDS)


def retrying(read: Callable[[], T]) -> T:
    """Repeats a call that is safe to repeat."""
    for pause in RETRY_PAUSES_SECONDS:
        try:
            return read()
        except Transient:
            time.sleep(pause)
    return read()


def side_by_side(call: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """The results in order. After a failure, calls that have not begun are dropped."""
    with ThreadPoolExecutor(POOL_SIZE) as pool:
        return list(pool.map(call, items))
