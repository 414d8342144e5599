"""The audit's section of the page."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.text import counted
from .audit_lines import grouped, headline
from .document import Row
from .findings import ERROR, WARNING, first_broken_link, tally
from .markup import Content, Html, name, tag

OBJECTS_UNFOLDED = 4


def tiles(audit: Row) -> list[tuple[str, str, str, bool]]:
    """For the page's header: the anchor, the figure, its text, and whether it calls for attention."""
    counts = tally(audit)
    return [
        *(("audit", str(counts[key]), key + "s" * (counts[key] != 1), bool(counts[key])) for key in (ERROR, WARNING)),
        ("not-examined", str(counts["not_examined"]), "not examined", False),
    ]


def render(audit: Row) -> Content:
    return [
        _first(audit),
        tag("p", headline(audit)),
        _findings(audit["findings"]),
        tag("h3", "Not examined", id="not-examined"),
        _gaps(audit["not_examined"]),
        tag("details", tag("summary", f"All {counted(len(audit['rules']), 'rule')}"), _rules(audit["rules"])),
    ]


def _first(audit: Row) -> Html | None:
    first = first_broken_link(audit)
    if first is None:
        return None
    where = tag("p", tag("b", "First broken link: ", first["id"]), ", on ", name(first["object"]))
    return tag("div", where, tag("p", name(first["evidence"])), tag("p", "Fix: ", first["fix"]), css="first")


def _findings(findings: Sequence[Row]) -> Html | None:
    rows = [
        tag(
            "tr",
            tag("td", first["severity"], css=first["severity"]),
            tag("th", first["id"], scope="row"),
            tag("td", _folded([item["object"] for item in same], "object")),
            tag("td", name(first["evidence"])),
            tag("td", first["fix"]),
        )
        for same in grouped(findings, "id", "severity", "evidence", "fix")
        for first in same[:1]
    ]
    columns = {"Severity": "severity", "Rule": "rule", "Object": "object", "Evidence": None, "Fix": None}
    return _table(columns, rows) if rows else None


def _gaps(gaps: Sequence[Row]) -> Html:
    rows = [
        tag(
            "tr",
            tag("td", _folded([item["id"] for item in same], "rule")),
            tag("td", _folded([item["object"] for item in same], "object")),
            tag("td", name(same[0]["reason"])),
        )
        for same in grouped(gaps, "reason")
    ]
    columns = {"Rule": "rule", "Object": "object", "Why": None}
    return _table(columns, rows) if rows else tag("p", "Every check was run.", css="soft")


def _rules(rules: Sequence[Row]) -> Html:
    rows = [
        tag(
            "tr",
            tag("th", rule["id"], scope="row"),
            tag("td", rule["expects"]),
            tag("td", rule["status"].replace("_", " "), css=rule["status"]),
            [tag("td", str(rule[key]), css="n") for key in ("passed", "failed", "not_examined")],
        )
        for rule in rules
    ]
    columns = {"Rule": "rule", "Expects": None, "Result": "rule", "Passed": "n", "Failed": "n", "Not examined": "n"}
    return _table(columns, rows)


def _table(columns: dict[str, str | None], rows: Sequence[Html]) -> Html:
    headings = [tag("th", text, scope="col", css=css) for text, css in columns.items()]
    return tag("table", tag("thead", tag("tr", headings)), tag("tbody", rows), css="audit")


def _folded(texts: Sequence[str], noun: str) -> Content:
    lines = [tag("div", name(text)) for text in dict.fromkeys(texts)]
    return tag("details", tag("summary", counted(len(lines), noun)), lines) if lines[OBJECTS_UNFOLDED:] else lines
