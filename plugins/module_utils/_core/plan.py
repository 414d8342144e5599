"""What a module hands to the runner: the writes that are needed, and what they should lead to."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .errors import Overtaken, TaskFailed

# In the environment of a module during a preflight. The real run gives the warnings that still hold.
QUIET_VARIABLE = "GPUOPS_PREFLIGHT"


@dataclass(frozen=True)
class Unmet:
    """A missing prerequisite that another module could create: a warning in check mode, otherwise an error."""

    kind: str
    name: str
    message: str
    error_code: str = "not_found"


@dataclass(frozen=True)
class Step:
    """One write and the lines that describe it. A step without lines only waits or updates the journal.

    With `done`, `changes` is only a forecast: `apply` appends to `done` what really happens, even if it then fails.
    `disruptions` are those of `changes` that stop nodes or pods.
    """

    changes: Sequence[str]
    apply: Callable[[], object]
    done: list[str] | None = None
    disruptions: Sequence[str] = ()


@dataclass(frozen=True)
class Plan:
    """`result` is what check mode and an unchanged run return; a read module sets nothing else.

    `confirm` reads again after the steps, raises unless they took effect, and gives the keys that replace those of
    `result`. With `always_confirm` it also runs when there was nothing to write. It never runs in check mode.
    `unmet` is None for a module that has no such result key.
    """

    result: Mapping[str, Any]
    steps: Sequence[Step] = ()
    before: Mapping[str, Any] | None = None
    after: Mapping[str, Any] | None = None
    confirm: Callable[[], Mapping[str, Any]] | None = None
    always_confirm: bool = False
    in_parallel: bool = False
    warnings: Sequence[str] = ()
    unmet: Sequence[Unmet] | None = None

    @property
    def changes(self) -> list[str]:
        return [line for step in self.steps for line in step.changes]


def require_nothing_left(still_to_do: Sequence[str], may_resend: bool = False) -> None:
    """A write counts only when a second read shows it."""
    if still_to_do:
        kind = Overtaken if may_resend else TaskFailed
        raise kind(f"vCenter accepted the change, but does not show it. Still to do: {'; '.join(still_to_do)}.")
