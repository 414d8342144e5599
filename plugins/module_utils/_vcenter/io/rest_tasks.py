"""Follows the tasks of vCenter's REST API, which are not those of its SOAP API."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ..._core.errors import GpuopsError, OutcomeUnknown, TimedOut
from ..._core.io.waiting import Transient, wait_until
from .rest import Rest, error_notes, fault_error, message_text, segment

T = TypeVar("T")

UNFINISHED = ("PENDING", "RUNNING", "BLOCKED")
BUSY = ("NOT_ALLOWED_IN_CURRENT_STATE", "RESOURCE_BUSY", "CONCURRENT_CHANGE")


class Waiter:
    """How long one wait may take, and what must go on meanwhile."""

    def __init__(self, timeout: int, each_poll: Callable[[], None] = lambda: None) -> None:
        self.timeout = timeout
        self.each_poll = each_poll

    def wait(self, read: Callable[[], T], pending: Callable[[T], str | None], what: str) -> T:
        def poll() -> T:
            self.each_poll()
            return read()

        return wait_until(poll, pending, what, self.timeout)


def finish_rest_task(rest: Rest, task: str, doing: str, privilege: str, waiter: Waiter) -> Any:
    """The task's result."""

    def read() -> Any:
        info = rest.find(f"/cis/tasks/{segment(task)}", f"follow the task to {doing}", privilege)
        if info is None:
            raise OutcomeUnknown(f"vCenter no longer knows the task to {doing}, which may have been carried out.")
        return info

    def unfinished(info: Mapping[str, Any]) -> str | None:
        step = message_text((info.get("progress") or {}).get("message"))
        state = f"the task is {info['status'].lower()}" + (f" ({step.rstrip('.')})" if step else "")
        return state if info["status"] in UNFINISHED else None

    try:
        info = waiter.wait(read, unfinished, f"vCenter to {doing}")
    except TimedOut as timeout:
        # The task goes on.
        timeout.result["changed"] = doing in rest.accepted
        raise
    if info["status"] != "SUCCEEDED":
        rest.accepted.discard(doing)
        error = fault_error(info.get("error") or {"error_type": info["status"]}, doing, privilege)
        # A failed apply has its reasons in the result.
        error.message = " ".join([error.message, *error_notes(info.get("result"))])
        raise error
    return info.get("result")


def when_not_busy(attempt: Callable[[], Any], doing: str, waiter: Waiter) -> Any:
    """vLCM does one thing at a time in a cluster, and refuses the next."""

    def read() -> Any:
        try:
            return attempt()
        except GpuopsError as error:
            if error.error_type in BUSY:
                raise Transient(error.message) from None
            raise

    return waiter.wait(read, lambda result: None, f"vCenter to be free to {doing}")
