"""Runs a client against a lab, each in a process of its own, and measures both.

This process imports neither the lab nor pyVmomi: a child's peak memory starts from its parent's.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class BenchFailed(Exception):
    pass


@dataclass(frozen=True)
class Client:
    """`task`, if any, becomes the one task of a playbook that is added to the command. `files` are texts by name."""

    command: Sequence[str]
    task: Mapping[str, Any] | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str
    lab_cpu_seconds: float
    requests: int
    body_bytes: int
    logins: int
    # When hosts were told to enter maintenance mode.
    takedowns: Sequence[float]
    writes: int = 0

    @property
    def tasks(self) -> int:
        """Each item of a loop counts, and what is skipped does not."""
        return len(re.findall(r"^(?:ok|changed): ", self.output, re.MULTILINE))


class LabProcess:
    def __init__(self, fleet: Mapping[str, Any]) -> None:
        command = [sys.executable, "-m", f"{__package__}.lab_server"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._env: dict[str, str] = self._ask(fleet)

    def close(self) -> None:
        """The lab stops when its input ends."""
        self._process.communicate()

    def run(self, client: Client, latency_ms: int, must_do: Mapping[str, int]) -> Run:
        """Fails unless the lab's state and request log then show `must_do`."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("VMWARE_")}
        # SSL_CERT_FILE is how the peers come to trust the lab, so that every client verifies its certificate.
        env = {**inherited, **self._env, "SSL_CERT_FILE": self._env["VMWARE_CA_PATH"], **client.env}
        self._ask(["begin", latency_ms / 1000])
        seconds, usage, output = _execute(client, env)
        seen = self._ask(["end"])
        done = seen.pop("done")
        if done != must_do:
            raise BenchFailed(f"{client.task or client.command} had to leave {must_do}, but left {done}.")
        cpu_seconds, peak_bytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * MAXRSS_BYTES
        return Run(seconds, cpu_seconds, peak_bytes, output, seen.pop("cpu_seconds"), **seen)

    def _ask(self, message: object) -> Any:
        print(json.dumps(message), file=self._process.stdin, flush=True)
        answer = self._process.stdout and self._process.stdout.readline()
        if not answer:
            raise BenchFailed("The lab has stopped. Its error is above.")
        return json.loads(answer)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _execute(client: Client, env: Mapping[str, str]) -> tuple[float, Any, str]:
    with tempfile.TemporaryDirectory(prefix="gpuops-bench-") as folder:
        command, log = list(client.command), Path(folder, "output")
        for name, text in client.files.items():
            Path(folder, name).write_text(text)
        if client.task:
            play = {"hosts": "localhost", "gather_facts": False, "tasks": [client.task]}
            Path(folder, "play.yml").write_text(json.dumps([play]))
            command.append("play.yml")
        with log.open("w") as sink:
            start = time.perf_counter()
            child = subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink)
            # Unlike Popen.wait, this gives the CPU time and the peak memory of the child and its descendants.
            _pid, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise BenchFailed(f"{client.task or client.command} failed:\n{log.read_text()[-3000:]}")
        return seconds, usage, log.read_text()
