"""The one family of errors. Each message says what failed, on which object, and what to do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any


class GpuopsError(Exception):
    """A foreseeable fault. `result` holds keys that the failed task should still return."""

    code = "task_failed"
    # What vCenter's REST API called the fault, for callers that distinguish more cases than `code` does.
    error_type: str | None = None

    def __init__(self, message: str, result: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.result = dict(result or {})


class InvalidInput(GpuopsError):
    code = "invalid_input"


class MissingLibrary(GpuopsError):
    code = "missing_library"


class ConnectionFailed(GpuopsError):
    code = "connection"


class OutcomeUnknown(ConnectionFailed):
    """A write was sent and no answer came, so only a new read can tell whether it landed."""


class AuthenticationFailed(GpuopsError):
    code = "authentication"


class PermissionDenied(GpuopsError):
    code = "permission"


class NotFound(GpuopsError):
    code = "not_found"


class Ambiguous(GpuopsError):
    code = "ambiguous"


class Unsupported(GpuopsError):
    code = "unsupported"


class PreconditionFailed(GpuopsError):
    code = "precondition"


class NotAllowed(PreconditionFailed):
    """The change needs `options` such as allow_scale_in, which the failed task returns as `needs`."""

    def __init__(self, options: Sequence[str], message: str) -> None:
        super().__init__(message, {"needs": list(options)})


class TaskFailed(GpuopsError):
    code = "task_failed"


class Overtaken(TaskFailed):
    """Someone else wrote between our read and our write, or over it. A new plan from a new read may settle it."""


class TimedOut(GpuopsError):
    code = "timeout"


class Unexpected(GpuopsError):
    """Whatever no other error covers: a server's answer that we did not foresee, or a bug of ours."""

    code = "unexpected"
