"""The capacity table, shortened to fit a terminal at any size of fleet."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .._core.text import counted, listing
from .._vcenter.host import UNREADABLE
from . import view
from .document import Report, Row, applies
from .terminal import table
from .usage_lines import usage_table

ROWS_ON_SCREEN = 60
HEADINGS = ("CLUSTER", "HOST", "PROFILE", "CONSUMED", "REMAINING", "MAX", "RESERVED", "IF A HOST FAILS", "NOTE")
FIGURE_HEADINGS = HEADINGS[3:8]


class Line(NamedTuple):
    cluster: str
    profile: str
    row: Row

    @property
    def is_detail(self) -> bool:
        """A standalone host has no cluster row to stand for it."""
        return bool(self.row["host_moid"] and self.row["cluster_moid"])


def capacity_table(report: Report, limit: int | None = ROWS_ON_SCREEN) -> list[str]:
    """Beyond `limit` rows, host rows go first and unused profiles next. A last line says what is missing."""
    every = [line for group in view.groups(report) for line in _lines(group)]
    if not every:
        return ["No profile has any capacity in this scope.", *_remarks(report)]
    shown, left_out = (every, []) if limit is None else _shortened(every, limit)
    problems = list(dict.fromkeys(view.note(line.row) for line in shown if line.row["problem"]))
    marks = {problem: f"({number})" for number, problem in enumerate(problems, 1)}
    mixed = len(view.sources(report)) > 1
    rows = [_cells(line, marks, mixed) for line in shown]
    used = [index for index in range(len(HEADINGS)) if any(row[index] for row in rows)]
    lines = table(
        [HEADINGS[index] for index in used], ([row[index] for index in used] for row in rows), FIGURE_HEADINGS
    )
    lines += ["", *(view.printable(f"{mark} {problem}") for problem, mark in marks.items())]
    lines += [
        f"{view.source_sentence(report)} Profiles share the same GPUs, so do not add up the rows.",
        *_remarks(report),
    ]
    if left_out:
        count = counted(len(every) - len(shown), "row")
        lines.append(f"Not shown: {count} ({', '.join(left_out)}). The report files have every row.")
    return lines


def render(report: Report) -> str:
    return "\n".join([*capacity_table(report, limit=None), *usage_table(report, limit=None)]) + "\n"


def _lines(group: view.Group) -> list[Line]:
    places: dict[str | None, list[Line]] = {None: [], **{host["host_moid"]: [] for host in group.hosts}}
    for column in group.columns:
        for row in filter(applies, column.rows):
            places.setdefault(row["host_moid"], []).append(Line(group.name if group.moid else "-", column.label, row))
    return [
        line
        for lines in places.values()
        for line in ([lines[0]._replace(profile="(all)")] if view.one_cause([line.row for line in lines]) else lines)
    ]


def _shortened(lines: list[Line], limit: int) -> tuple[list[Line], list[str]]:
    left_out = []
    for what, shorten in (("hosts", _without_hosts), ("unused profiles", _in_use)):
        if len(lines) > limit and len(shorter := shorten(lines)) < len(lines):
            lines = shorter
            left_out.append(what)
    most = 2 * limit
    return lines[:most], left_out + [f"all after the first {most}"] * (len(lines) > most)


def _without_hosts(lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if not line.is_detail]


def _in_use(lines: Sequence[Line]) -> list[Line]:
    """Where nothing runs, the profile of which the fewest fit stays, so that no cluster drops out."""
    places: dict[tuple[str, str], list[Line]] = {}
    for line in lines:
        places.setdefault((line.row["cluster_moid"], line.row["host_moid"]), []).append(line)
    return [
        line
        for own in places.values()
        for line in [line for line in own if line.row["consumed"] != 0]
        or [min(own, key=lambda line: (not line.row["max"], line.row["max"] or 0))]
    ]


def _cells(line: Line, marks: dict[str, str], mixed_sources: bool) -> list[str]:
    row = line.row
    notes = [marks.get(view.note(row)) or view.note(row), "estimate" * (mixed_sources and row["source"] == "estimate")]
    return [
        line.cluster,
        row["host"] or "",
        line.profile,
        view.figure(row["consumed"]),
        view.remaining(row, ">="),
        view.figure(row["max"]),
        view.figure(row["unused_reservation"]) if row["unused_reservation"] else "",
        "" if row["host_moid"] else view.figure(row["remaining_if_host_fails"]),
        ", ".join(filter(None, notes)),
    ]


def _remarks(report: Report) -> list[str]:
    hosts, stranded = report["hosts"], [gpu["stranded_gb"] for gpu in report["gpus"] if gpu["stranded_gb"]]
    named = {
        "Unreachable": [host["host"] for host in hosts if host["state"] not in ("connected", UNREADABLE)],
        "In maintenance mode": [host["host"] for host in hosts if host["in_maintenance"]],
        "Waiting for a reboot": [host["host"] for host in hosts if host["reboot_required"]],
        "Clusters whose hosts have different settings": list(dict.fromkeys(row["cluster"] for row in report["drift"])),
    }
    amount = f"{sum(stranded):,} GB on {counted(len(stranded), 'GPU')}"
    lines = [f"Stranded: {amount}. This memory is free, but no vGPU can use it."] if stranded else []
    lines += map(view.printable, view.gaps(report))
    return lines + [view.printable(f"{what}: {listing(names, 3)}.") for what, names in named.items() if names]
