"""Turns any exception into one of our errors, so that no task ends in a traceback."""

from __future__ import annotations

import os
import traceback
from typing import Any

from ..errors import GpuopsError, Unexpected

TRACEBACK_VERBOSITY = 3
# Their texts hold names of keys and types. That of any other may quote a header or a file, and so a secret.
QUOTABLE = (LookupError, AttributeError, TypeError, ArithmeticError, NameError)


def as_our_error(error: Exception) -> GpuopsError:
    if isinstance(error, GpuopsError):
        return error
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "gpuops" in frame.filename] or frames
    what = f"{type(error).__name__} ({str(error)[:200]})" if isinstance(error, QUOTABLE) else type(error).__name__
    where = f" in {os.path.basename(ours[-1].filename)}, {ours[-1].name}" if ours else ""
    text = (
        f"Unexpected {what}{where}. A server may have answered in a way that this collection does not know, or "
        "this is a bug. Run it again with -vvv, and report the traceback."
    )
    return Unexpected(text, {"traceback": "".join(frames.format())})


def failure_of(error: Exception, verbosity: int) -> dict[str, Any]:
    """The keys of a failed task. The `traceback` is among them only from -vvv on."""
    ours = as_our_error(error)
    shown = {key: value for key, value in ours.result.items() if key != "traceback" or verbosity >= TRACEBACK_VERBOSITY}
    return {**shown, "msg": ours.message, "error_code": ours.code}
