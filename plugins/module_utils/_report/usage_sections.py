"""The page's owners, its idle allocations, and each GPU's load."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from .._core.text import counted
from .._usage.activity import BUSY, FREE, IDLE, STATES, UNKNOWN
from . import view
from .cells import aside, figures, fold, some
from .document import Report, Row
from .markup import Content, Html, name, table, tag

ROWS_UNFOLDED = 12
KINDS = {"cluster": "VKS cluster", "namespace": "vSphere Namespace", "folder": "folder"}
CHART_HEIGHT = 100
# A name cannot pass for these marks, since its angle brackets are escaped.
LOAD_STARTS, LOAD_ENDS = Html("<!--load-->"), Html("<!--/load-->")
LOAD = re.compile(f"{LOAD_STARTS}.*?{LOAD_ENDS}", re.DOTALL)


def measured(*content: Content) -> Content:
    """Marks what follows from the counters, and so may differ in every run."""
    return [LOAD_STARTS, content, LOAD_ENDS]


def sections(report: Report) -> list[tuple[str, str, Content]]:
    if "usage" not in report:
        return []
    return [("owners", "Owners", _owners(report)), ("idle", "Idle allocations", measured(_idle(report)))]


def idle_tile(report: Report) -> tuple[str, str, str, bool]:
    states = Counter(gpu["state"] for gpu in report["load"]["gpus"])
    size = sum(vm["memory_gb"] or 0 for vm in report["load"]["idle"])
    unknown = f", {states[UNKNOWN]:,} not known" * bool(states[UNKNOWN])
    value = "? GB" if states[UNKNOWN] and not states[IDLE] else f"{size:,} GB"
    return "idle", value, f"idle, on {counted(states[IDLE], 'GPU')}{unknown}", bool(states[IDLE])


def load_cell(load: Row) -> Content:
    """A free GPU has a chart only if it did some work."""
    state, average = load["state"], load["average_percent"]
    if state == FREE and not load["peak_percent"]:
        return measured(None)
    word = {BUSY: "busy", IDLE: tag("b", "idle", css="note"), UNKNOWN: "not known"}.get(state)
    if not load["history"]:
        return measured(word)
    mean = tag("small", f"{average:.0f}% in {view.hours(load['history_hours'])}", css="soft")
    return measured(_chart(load["history"]), " ", word, " ", mean)


def _chart(history: Sequence[int | None]) -> Html:
    """Bars on a fixed scale. An idle span keeps a thin line, so that only a gap is empty."""
    bars, position = [], 0
    for percent, run in groupby(history):
        width = len(list(run))
        if percent is not None:
            bars.append(f"M{position} {CHART_HEIGHT}v-{min(CHART_HEIGHT, max(8, percent))}h{width}V{CHART_HEIGHT}")
        position += width
    box = f"0 0 {len(history)} {CHART_HEIGHT}"
    return tag("svg", tag("path", d="".join(bars)), viewBox=box, preserveAspectRatio="none", aria_hidden="true")


def _owners(report: Report) -> Content:
    if not report["usage"]:
        return aside("No VM has a GPU.")
    total = sum(row["allocated_gb"] for row in report["usage"])
    powered_off: dict[tuple[str | None, str | None], list[str]] = {}
    for vm in report["powered_off"]:
        label = vm["name"] + " (suspended)" * (vm["power_state"] == "suspended")
        powered_off.setdefault((vm["group"], vm["kind"]), []).append(label)
    rows = [_owner(row, total, powered_off.get((row["group"], row["kind"]), ())) for row in report["usage"]]
    headings = ("Owner", "#VMs", "Share", "#Allocated", "#Idle", "#Powered off", "VMs that are powered off")
    meaning = (
        f"This is the GPU memory allocated to running VMs, grouped by {view.grouping(report)}. "
        "\u201cPowered off\u201d is the memory that stopped and suspended VMs would need if they started."
    )
    return [aside(meaning), _tables(headings, rows, "owners", "smaller owner")]


def _owner(row: Row, total: int, powered_off: Sequence[str]) -> Html:
    bound = "\u2265" * row["partial"]
    share = tag("i", css="used", style=f"width:{row['allocated_gb'] / (total or 1):.1%}")
    return tag(
        "tr",
        tag("th", name(view.owner(row)), " ", tag("small", KINDS.get(row["kind"]), css="soft"), scope="row"),
        figures(view.figure(row["vms"])),
        tag("td", tag("span", share, css="meter", aria_hidden="true"), css="bar"),
        figures(f"{bound}{row['allocated_gb']:,} GB"),
        measured(figures(f"{view.figure(row['idle_gb'])} GB")),
        figures(f"{bound}{row['powered_off_gb']:,} GB"),
        tag("td", some(powered_off, "VM")),
    )


def _idle(report: Report) -> Content:
    load = report["load"]
    gpus: dict[tuple[str, str], list[Row]] = {}
    for vm in load["idle"]:
        gpus.setdefault((vm["host_moid"], vm["address"]), []).append(vm)
    most_wasted_first = sorted(gpus.values(), key=lambda vms: -_allocated_gb(vms) * vms[0]["idle_hours"])
    states = Counter(gpu["state"] for gpu in load["gpus"])
    tally = ", ".join(f"{states[state]:,} {'not known' if state == UNKNOWN else state}" for state in STATES)
    meaning = (
        f"GPUs: {tally}. A GPU is idle if VMs run on it and its load stayed below {load['idle_percent']}%. "
        "A busy GPU may still have idle VMs, because vCenter measures only whole GPUs."
    )
    causes = Counter(gpu["load_problem"] for gpu in load["gpus"] if gpu["load_problem"])
    unknown = [
        aside(f"The load of {counted(count, 'GPU')} is not known: {cause}.") for cause, count in causes.most_common(5)
    ]
    headings = ("Host", "GPU", "#Allocated", "#Idle for", "Owner", "VMs")
    return [
        aside(meaning),
        _tables(headings, list(map(_idle_gpu, most_wasted_first)), "idle", "more idle GPU") if gpus else None,
        unknown,
        aside(load["note"]) if load["note"] else None,
    ]


def _idle_gpu(vms: Sequence[Row]) -> Html:
    names = [vm["name"] + " (also on another GPU)" * vm["holds_other_gpus"] for vm in vms]
    return tag(
        "tr",
        tag("th", name(vms[0]["host"]), scope="row"),
        tag("td", vms[0]["address"]),
        figures(f"{_allocated_gb(vms):,} GB", view.hours(vms[0]["idle_hours"])),
        tag("td", some(list(dict.fromkeys(map(view.owner, vms))), "owner")),
        tag("td", some(names, "VM")),
    )


def _allocated_gb(vms: Sequence[Row]) -> int:
    return sum(vm["memory_gb"] or 0 for vm in vms)


def _tables(headings: Sequence[str], rows: Sequence[Html], css: str, noun: str) -> Content:
    rest = rows[ROWS_UNFOLDED:]
    return [
        table(headings, rows[:ROWS_UNFOLDED], css),
        fold(counted(len(rest), noun), table(headings, rest, css), True) if rest else None,
    ]
