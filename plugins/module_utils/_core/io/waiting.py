"""Waiting for a state, retrying a call, and running calls in parallel."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

from ..errors import ConnectionFailed, TimedOut

T = TypeVar("T")
R = TypeVar("R")

FIRST_POLL_SECONDS = 0.1
LONGEST_POLL_SECONDS = 2.0
RETRY_PAUSES_SECONDS = (0.5, 2.0)
POOL_SIZE = 8


class Transient(ConnectionFailed):
    """A connection fault that may pass by itself."""


class Interval:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._last = time.monotonic()

    def is_due(self) -> bool:
        """True once in each interval."""
        due = time.monotonic() - self._last >= self._seconds
        if due:
            self._last = time.monotonic()
        return due


def wait_until(read: Callable[[], T], pending: Callable[[T], str | None], what: str, timeout: float) -> T:
    """Polls `read` until `pending` has nothing more to say about its value. An outage is "not yet" if time is left."""
    deadline = time.monotonic() + timeout
    pause = FIRST_POLL_SECONDS
    while True:
        try:
            value = read()
        except Transient as error:
            if timeout <= 0:
                raise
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


def back_off(seconds: float) -> None:
    """Between the attempts of a write that leaves a failed task behind each time, and so must not be polled."""
    time.sleep(seconds)


def wait_for_concurrent_writes(seconds: float) -> None:
    """vCenter has no compare-and-set. After this pause, a read shows the write of a job that read before ours."""
    time.sleep(seconds)


def retrying(read: Callable[[], T]) -> T:
    """Repeats a call that is safe to repeat."""
    for pause in RETRY_PAUSES_SECONDS:
        try:
            return read()
        except Transient:
            time.sleep(pause)
    return read()


def in_parallel(call: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """The results in order. After a failure, calls that have not begun are dropped.

    The threads are daemons, which an executor's are not: a cancelled job must not go on rebooting hosts.
    """
    queue = deque(enumerate(items))
    results: dict[int, R] = {}
    errors: list[Exception] = []

    def work() -> None:
        while not errors:
            try:
                number, item = queue.popleft()
            except IndexError:
                return
            try:
                results[number] = call(item)
            except Exception as error:
                errors.append(error)

    threads = [threading.Thread(target=work, daemon=True) for index in range(min(POOL_SIZE, len(queue)))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
    return [results[number] for number in sorted(results)]
