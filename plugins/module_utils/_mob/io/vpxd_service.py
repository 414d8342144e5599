"""On the vCenter appliance: whether vpxd runs, and restarting it."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..._core.errors import TaskFailed, TimedOut
from ..._core.io.waiting import wait_until

STATUS_TIMEOUT_SECONDS = 60
SHOWN_OUTPUT = 500


@dataclass(frozen=True)
class Service:
    restart_command: str
    status_command: str
    timeout: int


def why_down(service: Service) -> str | None:
    return _run(service.status_command, min(service.timeout, STATUS_TIMEOUT_SECONDS))


def restart(service: Service) -> None:
    if problem := _run(service.restart_command, service.timeout):
        raise TaskFailed(f"The restart failed: {problem}.")
    try:
        wait_until(lambda: why_down(service), lambda problem: problem, "vpxd", service.timeout)
    except TimedOut as error:
        raise TaskFailed(error.message) from None


def vpxd_processes() -> list[str]:
    """Each as its id and start time, which together do not repeat."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            pid, is_vpxd, rest = stat.read_bytes().partition(b" (vpxd) ")
            if is_vpxd:
                found.append(f"{pid.decode()}@{rest.split()[19].decode()}")
    return sorted(found)


def _run(command: str, timeout: int) -> str | None:
    """What went wrong, if anything. The output goes to a file, since a daemon would keep a pipe open."""
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(
            ["/bin/sh", "-c", command], stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        ) as process:
            try:
                status = process.wait(timeout)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                return f"`{command}` did not end within {timeout} s"
        output.seek(0)
        said = " ".join(output.read().decode(errors="replace").split())[-SHOWN_OUTPUT:].rstrip(".")
    return f"`{command}` ended with status {status}" + (f": {said}" if said else "") if status else None
