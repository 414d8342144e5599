"""Run commands so that an interrupt lets each one clean up. A lab that is killed leaves servers behind."""

from __future__ import annotations

import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import FrameType

_running: set[subprocess.Popen[bytes]] = set()
interrupted = threading.Event()


def _on_signal(number: int, frame: FrameType | None) -> None:
    interrupted.set()
    # Ctrl-C already reaches the whole process group; a termination reaches only this process.
    if number != signal.SIGINT:
        for child in tuple(_running):
            child.terminate()


def defer_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _on_signal)


def run(command: Sequence[str], cwd: Path, env: Mapping[str, str], log: Path | None = None, echo: bool = True) -> int:
    """Return the command's exit status. With a log, its output goes there, and to the terminal only with echo."""
    if interrupted.is_set():
        raise KeyboardInterrupt
    sys.stdout.flush()
    output = subprocess.PIPE if log else None
    errors = subprocess.STDOUT if log else None
    with subprocess.Popen(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=errors) as child:
        _running.add(child)
        if log and child.stdout:
            with log.open("ab", buffering=0) as file:
                for line in child.stdout:
                    file.write(line)
                    if echo:
                        sys.stdout.buffer.write(line)
                        sys.stdout.buffer.flush()
    _running.discard(child)
    return child.returncode
