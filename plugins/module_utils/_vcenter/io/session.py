"""Opens a task's vCenter, and says which run the task belongs to."""

from __future__ import annotations

import uuid

from ..._core.io.runner import Task
from ..journal import Run, run_name
from .options import vcenter_connection
from .vcenter import VCenter, vcenter_session

PROCESS_RUN_ID = uuid.uuid4().hex[:12]


def open_vcenter(task: Task) -> VCenter:
    """Sends nothing yet. Whatever gets logged in to is logged out of when the task ends."""
    connection = vcenter_connection(task.params, task.warn)
    return task.once(connection, lambda: task.enter(vcenter_session(connection, task.warn)))


def current_run(task: Task, vcenter: VCenter, purpose: str = "maintenance") -> Run:
    # The action plugin gives all tasks of a playbook run one id. Without it, this process is the run.
    name = run_name(task.params["run_id"] or PROCESS_RUN_ID)
    return Run(name, vcenter.soap.now(), purpose, task.params["take_over"])
