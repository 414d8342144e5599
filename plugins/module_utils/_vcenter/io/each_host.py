"""Reads that concern one host or cluster each, where a fault costs only that one's answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from ..._core.errors import AuthenticationFailed, GpuopsError
from ..._core.io.waiting import Transient, in_parallel

T = TypeVar("T")
R = TypeVar("R")


def answer_or_error(read: Callable[[], R]) -> R | GpuopsError:
    """Raises what concerns vCenter itself."""
    try:
        return read()
    except (Transient, AuthenticationFailed):
        raise
    except GpuopsError as error:
        return error


def ask_each(read: Callable[[T], R], items: Sequence[T]) -> dict[T, R | GpuopsError]:
    """Raises if every one fails, as for a privilege that the user lacks everywhere."""
    answers = in_parallel(lambda item: answer_or_error(partial(read, item)), items)
    errors = [answer for answer in answers if isinstance(answer, GpuopsError)]
    if errors and len(errors) == len(answers):
        raise errors[0]
    return dict(zip(items, answers))
