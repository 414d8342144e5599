"""Child processes with a temporary folder, none of which outlives this process."""

from __future__ import annotations

import shutil
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

REQUIRED = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")

# Reads process ids until its input closes, which happens however this process ends, even by SIGKILL.
REAPER = 'pids=; while read -r pid; do pids="$pid $pids"; done; [ -z "$pids" ] || kill -9 $pids; sleep 1; rm -rf "$1"'


class ProgramError(RuntimeError):
    pass


def missing_programs() -> list[str]:
    return [name for name in REQUIRED if shutil.which(name) is None]


def reserve_port() -> int:
    """A port left in TIME_WAIT: the system hands it to nobody else for a while, but a server that asks may have it."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]


class Programs:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="gpuops-kube-"))
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()
        self._stopped = False
        self._reaper = subprocess.Popen(
            ["/bin/sh", "-c", REAPER, "reaper", str(self.folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def start(self, name: str, flags: dict[str, object]) -> None:
        program = shutil.which(name)
        if program is None:
            raise ProgramError(f"{name} is not on PATH")
        with self._lock:
            if self._stopped:
                raise ProgramError(f"The lab stopped before {name} started")
            with (self.folder / f"{name}.log").open("wb") as log:
                # With no inherited variables, neither a proxy nor ETCD_* nor KUBECONFIG can redirect the program.
                # Several labs share few cores, where Go's further threads would only spin.
                process = subprocess.Popen(
                    [program, *(f"--{flag}={value}" for flag, value in flags.items())],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env={"HOME": str(self.folder), "GOGC": "300", "GOMAXPROCS": "1"},
                    cwd=self.folder,
                    start_new_session=True,
                )
            self._running[name] = process
            self._reaper.stdin.write(b"%d\n" % process.pid)

    def check(self) -> None:
        """Raise if a program has ended."""
        with self._lock:
            if self._stopped:
                raise ProgramError("The lab has stopped")
            for name, process in self._running.items():
                if process.poll() is not None:
                    log = (self.folder / f"{name}.log").read_text(errors="replace")
                    raise ProgramError(f"{name} ended with status {process.returncode}:\n{log[-2000:]}")

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            # Their data is thrown away, so nothing needs a graceful end.
            for process in (self._reaper, *self._running.values()):
                process.kill()
                process.wait()
            self._reaper.stdin.close()
            shutil.rmtree(self.folder, ignore_errors=True)
