"""Collects what the modules of a playbook report. Each task runs in a process of its own, so it is kept in a file.

A role's result would not do: it is set when the role ends, and so lacks what a failed role had changed by then.
"""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ansible import constants

from ...module_utils._core.errors import GpuopsError
from ...module_utils._core.io.files import replace_file
from .markdown import render
from .run import Row, Run


@dataclass(frozen=True)
class RunLog:
    playbook: str
    is_plan: bool
    started: str
    dest: str | None

    @classmethod
    def start(cls, playbook: str, is_plan: bool, dest: str | None) -> RunLog:
        log = cls(playbook, is_plan, f"{datetime.now(timezone.utc):%Y-%m-%d %H:%M:%S} UTC", dest)
        log.publish(Run(playbook, is_plan, log.started))
        _path().write_text(json.dumps(vars(log)) + "\n", encoding="utf-8")
        return log

    @classmethod
    def current(cls) -> RunLog | None:
        try:
            with _path().open(encoding="utf-8") as file:
                return cls(**json.loads(file.readline()))
        except FileNotFoundError:
            return None

    def note_missing(self, task: str, options: list[str], reason: str) -> None:
        _append({"options": options, "task": task, "reason": reason})

    def note_hosts_stage(self) -> None:
        _append({"hosts_stage": True})

    def has_hosts_stage(self) -> bool:
        """Without that stage, any esxi_gpu_result comes from one of the user's earlier plays."""
        return any("hosts_stage" in row for row in _rows())

    def note_result(self, task: str, result: Row) -> None:
        if not (changes := result.get("changes")):
            return
        _append(
            {
                "task": task,
                "server": result.get("management_cluster") or result.get("api_server"),
                "changes": changes,
                "disruptions": [line for line in result.get("disruptions", ()) if line in changes],
                "vms_stopped": result.get("vms_stopped", []),
            }
        )
        # For a run that gets killed. A full disk must not stop a rollout half-way; the last task reports it.
        with suppress(GpuopsError):
            self.publish(self.read())

    def read(self) -> Run:
        rows = _rows()
        missing = {row["reason"]: row for row in rows if "options" in row}
        tasks = [row for row in rows if "changes" in row]
        return Run(self.playbook, self.is_plan, self.started, tasks, list(missing.values()))

    def publish(self, run: Run) -> None:
        if self.dest:
            replace_file(Path(self.dest), render(run).encode(errors="replace"))

    def close(self) -> None:
        _path().unlink()


def _rows() -> list[Row]:
    return [json.loads(line) for line in _path().read_text(encoding="utf-8").splitlines()[1:]]


def _append(row: dict[str, Any]) -> None:
    with _path().open("a", encoding="utf-8") as file:
        file.write(json.dumps(row) + "\n")


def _path() -> Path:
    """In Ansible's own folder for this run, which is private to the user and is removed when the run ends."""
    return Path(constants.DEFAULT_LOCAL_TMP) / "gpuops-run.jsonl"
