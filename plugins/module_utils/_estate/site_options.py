"""Lets a module's own planner decide which options the exported file may have: those that would change nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._core.documents import Json
from .._core.errors import GpuopsError
from .site_text import Omission, omitted, without_comments

# A part of the file, whose keys may be comments.
Declared = dict[Any, Any]
# What a module would change, given these options.
Planner = Callable[[Json], Sequence[str]]


def filled(options: Mapping[str, Any]) -> Json:
    """Without what is unset or empty. A zero and a false are values."""
    return {name: value for name, value in options.items() if value not in (None, "", [], {})}


def declarable(subject: str, identity: Json, options: Mapping[Any, Any], plan: Planner) -> Declared | Omission:
    """`identity` and the `options` that would not change the object. Each other option becomes a comment."""
    if not objection({**identity, **options}, plan):
        return {**identity, **options}
    if reason := objection(identity, plan):
        return Omission(f"Left out: {subject}. {reason}")
    item: Declared = dict(identity)
    for name, value in options.items():
        reason = objection({**item, name: value}, plan)
        item.update(omitted(f"Left out: {name} of {subject}. {reason}") if reason else {name: value})
    return item


def under(key: str, declared: Mapping[Any, Any] | Omission | None) -> Declared:
    """For a mapping: the value under its key, or the comment that stands for it."""
    if isinstance(declared, Omission):
        return {declared: None}
    return {key: declared} if declared else {}


def objection(options: Mapping[Any, Any], plan: Planner) -> str | None:
    """A sentence that says why the file cannot declare these options, or None if it can."""
    try:
        changes = plan(without_comments(options))
    except GpuopsError as error:
        return f"The playbook site would refuse it: {error.message}"
    return f"Declaring it would cause a change ({'; '.join(changes)})." if changes else None
