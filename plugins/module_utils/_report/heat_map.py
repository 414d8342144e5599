"""Hosts by profiles. Each cell holds its figure and each zero its reason, so the shade only guides the eye."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import groupby

from . import view
from .document import Row
from .markup import Content, Html, name, tag

# Words or signs with their meanings, in the order of first use.
Notes = dict[tuple[str, str], None]

# What fits across a portrait page.
MOST_COLUMNS = 12
SPAN_FOR_WORDS = 4
SHADES = 4
VGPU_NAME = re.compile(r"(?:nvidia|grid)_([^-]+)-(.+)")


def legend() -> Html:
    quarters = ("up to 25%", "to 50%", "to 75%", "to 100%")
    return tag(
        "p",
        [tag("span", tag("i", css=f"key s{shade}"), text) for shade, text in enumerate(quarters, 1)],
        tag("span", tag("i", css="key zero"), "0, with the reason"),
        tag("span", tag("b", "\u2265"), " at least"),
        tag("span", tag("b", "?"), " not known"),
        tag("span", tag("b", "\u00b7"), " does not apply"),
        css="legend",
    )


def maps(group: view.Group) -> list[Content]:
    """Where there are too many profiles for one table, each GPU model gets its own."""
    columns = [column for column in group.columns if column.hosts]
    families: dict[str, list[view.Column]] = {}
    for column in columns:
        families.setdefault(_family(column) if len(columns) > MOST_COLUMNS else "", []).append(column)
    tables = []
    notes: Notes = {}
    for family in families.values():
        size = math.ceil(len(family) / math.ceil(len(family) / MOST_COLUMNS))
        tables += [_map(group, family[start : start + size], notes) for start in range(0, len(family), size)]
    # In the text and not in tooltips, which paper and touch screens lack.
    explained = [tag("span", tag("b", f"{word}:"), f" {text}") for word, text in notes if text]
    return [*tables, tag("p", explained, css="legend") if explained else None]


def _family(column: view.Column) -> str:
    match = VGPU_NAME.fullmatch(column.rows[0]["vgpu_profile"] or "")
    return match[1] if match else ""


def _map(group: view.Group, columns: Sequence[view.Column], notes: Notes) -> Html:
    lines = []
    for host in group.hosts:
        rows = [column.hosts.get(host["host_moid"]) for column in columns]
        if any(rows):
            cells = [_cell(run[0], len(run), notes) for run in _runs(rows)]
            lines.append(tag("tr", tag("th", name(host["host"]), scope="row"), cells))
    headings = [tag("th", _heading(column), scope="col", title=column.label) for column in columns]
    # The corner names the cluster, since a printer repeats this row on every page.
    head = tag("thead", tag("tr", tag("th", name(group.name), scope="col"), headings))
    return tag("table", head, tag("tbody", lines), css="heat", style=f"max-width:{16 + 7 * len(columns)}em")


def _heading(column: view.Column) -> Content:
    match = None if column.named else VGPU_NAME.fullmatch(column.label)
    return [tag("small", match[1].upper()), tag("br"), match[2].upper()] if match else name(column.label)


def _runs(rows: Sequence[Row | None]) -> list[list[Row | None]]:
    """Neighbours with one reason for having no figure share a cell, so that the figures stand out."""

    def cause(row: Row | None) -> object:
        if row is None or row["remaining"] == 0 or (row["remaining"], row["max"]) == (None, None):
            return row and (row["remaining"], view.note(row))
        return id(row)

    return [list(run) for key, run in groupby(rows, cause)]


def _cell(row: Row | None, span: int, notes: Notes) -> Html:
    """What the cell is too small to say goes into `notes`."""
    content: Content
    if row is None:
        content, css = "\u00b7", "absent"
    elif row["remaining"] == 0:
        text, word = view.reason(row)
        if span < SPAN_FOR_WORDS and word != text:
            notes[word, text] = None
        content, css = [tag("b", "0"), " ", tag("small", word if span < SPAN_FOR_WORDS else text)], "zero"
    elif row["remaining"] is None or not row["max"]:
        mark = view.remaining(row, "\u2265")
        if span < SPAN_FOR_WORDS:
            notes[mark[0], view.note(row)] = None
        detail = f"/{row['max']:,}" if row["max"] else f" {view.note(row)}" if span >= SPAN_FOR_WORDS else None
        content, css = [tag("b", mark), tag("small", detail)], "unknown"
    else:
        content = [tag("b", view.figure(row["remaining"])), tag("small", f"/{row['max']:,}")]
        css = f"s{min(SHADES, math.ceil(SHADES * row['remaining'] / row['max']))}"
    return tag("td", content, css=css, colspan=span if span > 1 else None)
