"""What the programs that we run have in common."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import MissingLibrary, TimedOut

# Python cannot wait for a process for more than 24 days.
LONGEST_WAIT_SECONDS = 2_000_000
# What helm and tanzu print for a fault that may pass by itself.
UNREACHABLE = (
    r"connection refused|connection reset|no such host|i/o timeout|handshake timeout|cluster unreachable|: EOF"
    r"|currently unable to handle the request|Service Unavailable|too many requests"
)


@contextmanager
def process_errors(program: str, too_late: str) -> Iterator[None]:
    try:
        yield
    except subprocess.TimeoutExpired:
        raise TimedOut(too_late) from None
    except OSError as error:
        raise MissingLibrary(f"Cannot run {program}: {error.strerror}.") from None
