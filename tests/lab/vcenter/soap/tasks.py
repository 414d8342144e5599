"""Starting, failing and cancelling tasks."""

from __future__ import annotations

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from pyVmomi import vim, vmodl

from .. import progress
from ..model import Entity, Task
from .objects import Call, invalid_state, not_supported


def start_task(call: Call, work: Callable[[], Any], timeout: int = 0, cancelable: bool = False) -> Any:
    """`work` returns False while it cannot finish, then True or the task's result."""
    state = call.state
    task = Task(f"task-{state.serial()}", call.method, call.this.value, call.login.user.name, state.clock.now())
    task.work, task.cancelable, task.polls_left = work, cancelable, state.switches.task_polls
    if timeout > 0:
        task.deadline = task.queue_time + timedelta(seconds=timeout)
    state.tasks[task.moid] = task
    if not task.polls_left:
        progress.advance_task(state, task)
    return vim.Task(task.moid)


def require_idle(call: Call, entity: Entity) -> None:
    for task in call.state.tasks.values():
        if task.entity is entity and task.exclusive and task.state == "running":
            raise vim.fault.TaskInProgress(task=vim.Task(task.moid), msg="Another task is already in progress.")


def failed_task(call: Call, fault: Any) -> Any:
    task = start_task(call, lambda: False)
    progress.finish_task(call.state, call.state.tasks[task._moId], fault)
    return task


def cancel_task(call: Call) -> None:
    task = call.this.value
    if task.user != call.login.user.name:
        call.require("Global.CancelTask")
    if task.state != "running":
        raise invalid_state()
    if not task.cancelable:
        raise not_supported()
    task.cancelled = True
    progress.finish_task(call.state, task, vmodl.fault.RequestCanceled(msg="The task was canceled by a user."))
