"""Follows and cancels vCenter tasks."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..._core.errors import NotFound, OutcomeUnknown, PreconditionFailed, TimedOut
from ..._core.io.waiting import wait_until
from .faults import fault_error
from .sdk import moid, vim
from .soap import Soap

UNFINISHED = ("queued", "running")
CANCEL_TIMEOUT_SECONDS = 120


def start_task(soap: Soap, call: Callable[[], Any], doing: str) -> str:
    return moid(soap.write(call, doing))


def finish_task(soap: Soap, task: str, doing: str, timeout: float, each_poll: Callable[[], None] | None = None) -> Any:
    """The task's result. `doing` reads like "enter maintenance mode on esx01"."""
    info = _wait(soap, task, doing, timeout, each_poll)
    if info.state == "error":
        soap.accepted.discard(doing)
        raise fault_error(info.error, doing)
    return info.result


def cancel_task(soap: Soap, task: str, doing: str) -> None:
    """Returns once the task has ended, in whichever way: it may finish before the cancellation reaches it."""
    with suppress(PreconditionFailed, NotFound, OutcomeUnknown):
        soap.write(soap.reference(vim.Task, task).CancelTask, f"cancel the task to {doing}")
    _wait(soap, task, doing, CANCEL_TIMEOUT_SECONDS, None)


def has_failed(soap: Soap, task: str, doing: str) -> bool:
    info = _read_info(soap, task, doing)
    return info is not None and info.state == "error"


def _read_info(soap: Soap, task: str, doing: str) -> Any:
    return soap.properties(vim.Task, [task], ["info"], f"follow the task to {doing}").get(task, {}).get("info")


def _wait(soap: Soap, task: str, doing: str, timeout: float, each_poll: Callable[[], None] | None) -> Any:
    def read() -> Any:
        if each_poll:
            each_poll()
        info = _read_info(soap, task, doing)
        if info is None:
            raise OutcomeUnknown(f"vCenter no longer knows the task to {doing}, which may have been carried out.")
        return info

    def unfinished(info: Any) -> str | None:
        progress = f" at {info.progress} %" if info.progress else ""
        return f"the task is {info.state}{progress}" if info.state in UNFINISHED else None

    try:
        return wait_until(read, unfinished, f"vCenter to {doing}", timeout)
    except TimedOut as error:
        # The task goes on.
        error.result["changed"] = doing in soap.accepted
        raise
