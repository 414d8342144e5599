"""What `ps` would show of one process and its descendants. No other process is looked at."""

from __future__ import annotations

import contextlib
import threading
from pathlib import Path

SAMPLE_SECONDS = 0.1


@contextlib.contextmanager
def sampled_command_lines(pid):
    """Gives a set that fills while the block runs. A process that lives shorter than a sample may be missed."""
    seen, ended = set(), threading.Event()

    def sample():
        while not ended.wait(SAMPLE_SECONDS):
            seen.update(_command_lines(pid))

    thread = threading.Thread(target=sample, name="process list")
    thread.start()
    try:
        yield seen
    finally:
        ended.set()
        thread.join()


def _command_lines(pid):
    # A process may end at any moment.
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        yield Path(f"/proc/{pid}/cmdline").read_text(errors="replace").replace("\0", " ")
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in (thread / "children").read_text().split():
                yield from _command_lines(child)
