"""The audit on a terminal: the first broken link first, and one entry for findings that say the same."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from .._core.text import counted, listing
from .document import Row
from .findings import ERROR, INFO, WARNING, first_broken_link, tally
from .view import printable

ENTRIES_OF_A_RULE = 3
REASONS_SHOWN = 12
NAMES_SHOWN = 3


def grouped(rows: Iterable[Row], *keys: str) -> list[list[Row]]:
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return list(groups.values())


def headline(audit: Row) -> str:
    counts = tally(audit)
    return (
        f"{counted(counts[ERROR], ERROR)}, {counted(counts[WARNING], WARNING)}, {counts[INFO]} info. "
        f"{counted(counts['passed'], 'check')} passed, and {counts['not_examined']} could not be run."
    )


def verdict(audit: Row) -> list[str]:
    first = first_broken_link(audit)
    if first is None:
        examined = audit["findings"] or tally(audit)["passed"]
        return [
            "The checks that ran found no error." if examined else "Nothing could be examined.",
            headline(audit),
        ]
    lines = [f"First broken link: {first['id']}, on {first['object']}. {first['evidence']}", f"Fix: {first['fix']}"]
    return [*map(printable, lines), headline(audit)]


def lines(audit: Row) -> list[str]:
    entries = [line for same in grouped(audit["findings"], "id", "severity") for line in ("", *_rule_lines(same))]
    return [*verdict(audit), *map(printable, [*entries, *_gap_lines(audit["not_examined"])])]


def _rule_lines(findings: Sequence[Row]) -> Iterator[str]:
    yield f"{findings[0]['severity'].upper()} {findings[0]['id']}"
    groups = grouped(findings, "evidence")
    for same in groups[:ENTRIES_OF_A_RULE]:
        yield f"  {_names(same, 'object')}: {same[0]['evidence']}"
    if more := sum(map(len, groups[ENTRIES_OF_A_RULE:])):
        yield f"  {more} more are listed in the task's result and in the report files."
    yield from (f"  Fix: {fix}" for fix in dict.fromkeys(item["fix"] for item in findings))


def _gap_lines(gaps: Sequence[Row]) -> Iterator[str]:
    groups = grouped(gaps, "reason")
    yield from ("", "NOT EXAMINED") if groups else ()
    for same in groups[:REASONS_SHOWN]:
        yield f"  {_names(same, 'id')} ({_names(same, 'object')}): {same[0]['reason']}"
    if more := sum(map(len, groups[REASONS_SHOWN:])):
        yield f"  {more} more are listed in the task's result and in the report files."


def _names(rows: Sequence[Row], key: str) -> str:
    return listing(dict.fromkeys(row[key] for row in rows), NAMES_SHOWN)
