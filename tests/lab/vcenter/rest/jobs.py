"""/cis/tasks: operations that go on after their call has returned."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Generator, Iterator
from datetime import datetime
from typing import Any

from pyVmomi import vmodl

from .. import progress
from ..model import Cluster, Job, Task
from ..state import State
from .protocol import ApiError, Call, Json, Route, message


def timestamp(time: datetime | None) -> str | None:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z") if time else None


def start(
    call: Call,
    operation: str,
    work: Callable[[], Any],
    check: Callable[[], object] = lambda: None,
    cluster: Cluster | None = None,
) -> str:
    """`work` gives the result, or a generator that does. A refusal by `check` fails the call or the task."""
    state, refusal = call.state, None
    try:
        check()
    except ApiError as error:
        if not state.switches.faults_in_task:
            raise
        refusal = error
    job_id = f"{uuid.uuid4()}:com.vmware.esx.settings.{operation.rpartition('.')[0]}"
    job = state.jobs[job_id] = Job(job_id, operation, call.session.user.name, state.clock.now(), None, cluster)
    job.steps = _steps(state, job, work)
    if refusal:
        job.status, job.error = "FAILED", refusal.as_json()
        return job.id
    if cluster and operation.endswith(".apply"):
        job.steps = _among_recent_tasks(state, job, job.steps)
    if not state.switches.task_polls:
        next(job.steps, None)
    return job.id


def _among_recent_tasks(state: State, job: Job, steps: Iterator[None]) -> Iterator[None]:
    """vLCM is an extension of vCenter, and shows a remediation as a task of the cluster. A poll of that is a step."""
    task = Task(f"task-{state.serial()}", "CreateTask", job.cluster, job.user, job.start_time, exclusive=False)
    task.description = "com.vmware.vcIntegrity.lifecycle.RemediateClusterTask"
    task.work = lambda: next(job.steps, None)
    state.tasks[task.moid] = task

    def mirrored() -> Iterator[None]:
        yield from steps
        progress.finish_task(state, task, vmodl.fault.SystemError(reason="vLCM failed") if job.error else None)

    return mirrored()


def _steps(state: State, job: Job, work: Callable[[], Any]) -> Iterator[None]:
    for _poll in range(state.switches.task_polls):
        yield
    try:
        outcome = work()
        job.result = (yield from outcome) if isinstance(outcome, Generator) else outcome
        job.status = "SUCCEEDED"
    except ApiError as error:
        job.status, job.error = "FAILED", error.as_json()


def _get(call: Call, job_id: str) -> Json:
    if job_id not in call.state.jobs:
        raise ApiError("NOT_FOUND", f"Task {job_id} was not found.")
    job = call.state.jobs[job_id]
    progress.poll(call.state, [job])
    running = job.status == "RUNNING"
    return {
        "status": job.status,
        "result": job.result,
        "error": job.error,
        "progress": {"total": 100, "completed": 17 if running else 100, "message": message(job.operation)},
        "description": message(job.operation),
        "service": job.id.partition(":")[2],
        "operation": job.operation.rpartition(".")[2] + "$task",
        "cancelable": False,
        "user": job.user,
        "start_time": timestamp(job.start_time),
        "end_time": None if running else timestamp(call.state.clock.now()),
    }


ROUTES = [Route("GET", "/api/cis/tasks/{}", _get)]
