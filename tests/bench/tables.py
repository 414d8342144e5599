"""Markdown tables, and the places in the manual where they stand."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

MISSED = "**missed**"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in row)} |" for row in rows]
    return "\n".join([f"| {' | '.join(header)} |", "|---" * len(header) + "|", *lines]) if lines else ""


def verdict(met: bool, target: str) -> str:
    return f"{target}: {'met' if met else MISSED}"


def with_figures(page: str, figures: Mapping[str, str]) -> str:
    """Puts each text between the page's two markers of that name."""
    for name, text in figures.items():
        opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
        start = page.index(opening)
        page = f"{page[:start]}{opening}\n\n{text}\n\n{page[page.index(closing, start) :]}"
    return page
