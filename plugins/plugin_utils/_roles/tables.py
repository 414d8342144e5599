"""Plain-text tables for the terminal."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

CAPACITY_FIGURES = ("consumed", "remaining", "max", "unused_reservation")


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[str]:
    """Columns of numbers are aligned to the right, and what is not known shows as a question mark."""
    values = list(rows)
    cells = [list(headings), *([_cell(value) for value in row] for row in values)]
    widths = [max(_width(row[column]) for row in cells) for column in range(len(headings))]
    numeric = [all(not isinstance(row[column], str) for row in values) for column in range(len(headings))]

    def pad(text: str, column: int) -> str:
        gap = " " * (widths[column] - _width(text))
        return gap + text if numeric[column] else text + gap

    return ["  ".join(pad(text, column) for column, text in enumerate(row)).rstrip() for row in cells]


def capacity_table(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """Leaves out the profiles that a cluster or host has no hardware for."""
    shown = [row for row in rows if row["max"] != 0 or row["consumed"]]
    if not shown:
        return ["No profile has any capacity in this scope."]
    return table(
        ("CLUSTER", "HOST", "PROFILE", "CONSUMED", "REMAINING", "MAX", "RESERVED", "NOTE"),
        (
            (
                row["cluster"] or "(none)",
                row["host"] or "(all)",
                row["profile"] or row["vgpu_profile"],
                *(row[key] for key in CAPACITY_FIGURES),
                row["problem"] or "",
            )
            for row in shown
        ),
    )


def node_table(nodes: Iterable[Mapping[str, Any]]) -> list[str]:
    rows = (
        (node["name"], node["product"] or "?", node["gpus"], node["status"], node["detail"] or "") for node in nodes
    )
    return table(("NODE", "GPU", "COUNT", "STATUS", "DETAIL"), rows)


def _cell(value: Any) -> str:
    """Control characters in a name must not reach the terminal."""
    return "?" if value is None else "".join(char if char.isprintable() else " " for char in str(value))


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text
    )
