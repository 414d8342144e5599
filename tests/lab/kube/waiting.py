"""Waiting for something that another thread or process brings about."""

from __future__ import annotations

import time
from typing import Callable, TypeVar

T = TypeVar("T")


def eventually(check: Callable[[], T | None], timeout: float = 60, what: str = "") -> T:
    """Return the first true result of check()."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        result = check()
        if result:
            return result
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what or check.__qualname__}; the last result was {result!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
