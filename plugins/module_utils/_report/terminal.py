"""Plain-text tables."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from . import view


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]], figures: Collection[str] = ()) -> list[str]:
    """The columns named in `figures` are aligned to the right. What is not known shows as a question mark."""
    cells = [list(headings), *(["?" if cell is None else view.printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(_width(row[column]) for row in cells) for column in range(len(headings))]

    def pad(text: str, column: int) -> str:
        gap = " " * (widths[column] - _width(text))
        return gap + text if headings[column] in figures else text + gap

    return ["  ".join(pad(text, column) for column, text in enumerate(row)).rstrip() for row in cells]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0
        if unicodedata.category(char) in ("Mn", "Me", "Cf")
        else 2
        if unicodedata.east_asian_width(char) in "WF"
        else 1
        for char in text
    )
