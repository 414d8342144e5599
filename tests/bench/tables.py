"""Markdown tables, and the places in the manual where they stand."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

MISSED = "**missed**"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in row)} |" for row in rows]
    return "\n".join([f"| {' | '.join(header)} |", "|---" * len(header) + "|", *lines]) if lines else ""


def verdict(met: bool, target: str) -> str:
    return f"{target}: {'met' if met else MISSED}"


def without_targets(text: str) -> str:
    """Targets are for those who tune the code. The manual gives the figures alone."""
    if not text.startswith("| "):
        return text
    header, _rule, *rows = (line[2:-2].split(" | ") for line in text.splitlines())
    kept = [index for index, name in enumerate(header) if name != "Target"]
    return table([header[index] for index in kept], ([row[index] for index in kept] for row in rows))


def with_figures(page: str, figures: Mapping[str, str]) -> str:
    """Puts each text between the page's two markers of that name, if it has them."""
    for name, text in figures.items():
        opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
        if (start := page.find(opening)) >= 0:
            page = f"{page[:start]}{opening}\n\n{without_targets(text)}\n\n{page[page.index(closing, start) :]}"
    return page
