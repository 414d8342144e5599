"""/cis/tasks: operations that go on after their call has returned."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Generator, Iterator
from datetime import datetime
from typing import Any

from .. import progress
from ..model import Cluster, Job
from ..state import State
from .protocol import ApiError, Call, Json, Route, checked, message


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
    elif not state.switches.task_polls:
        next(job.steps, None)
    return job.id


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
    return _info(call, job)


def _list(call: Call) -> Json:
    wanted = checked(call.body, {"filter_spec": {"services": [str], "status?": [str]}})["filter_spec"]
    jobs = [job for job in call.state.jobs.values() if job.id.partition(":")[2] in wanted["services"]]
    progress.poll(call.state, jobs)
    return {job.id: _info(call, job) for job in jobs if job.status in (wanted.get("status") or [job.status])}


def _info(call: Call, job: Job) -> Json:
    running = job.status == "RUNNING"
    return {
        "status": job.status,
        "result": job.result,
        "error": job.error,
        "progress": {"total": 100, "completed": 17 if running else 100, "message": message(job.operation)},
        "description": message(job.operation),
        "service": job.id.partition(":")[2],
        "operation": job.operation.rpartition(".")[2] + "$task",
        "target": job.cluster and {"type": "ClusterComputeResource", "id": job.cluster.moid},
        "cancelable": False,
        "user": job.user,
        "start_time": timestamp(job.start_time),
        "end_time": None if running else timestamp(call.state.clock.now()),
    }


ROUTES = [Route("GET", "/api/cis/tasks/{}", _get), Route("POST", "/api/cis/tasks", _list, action="list", reads=True)]
