"""The owners and the idle GPUs, for a terminal."""

from __future__ import annotations

import re
from collections import Counter

from .._core.text import counted, listing
from .._usage.activity import UNKNOWN
from . import view
from .document import Report
from .terminal import table

OWNERS_ON_SCREEN = 10
HEADINGS = ("OWNER", "VMS", "ALLOCATED", "POWERED OFF")
LOAD = re.compile(r"^(?:Idle|Load): .*\n", re.MULTILINE)


def usage_table(report: Report, limit: int | None = OWNERS_ON_SCREEN) -> list[str]:
    owners = report.get("usage")
    if not owners:
        return []
    rows = [
        (
            view.owner(row),
            view.figure(row["vms"]),
            *(f"{'>=' * row['partial']}{row[key]:,} GB" for key in ("allocated_gb", "powered_off_gb")),
        )
        for row in owners[:limit]
    ]
    lines = ["", *table(HEADINGS, rows, HEADINGS[1:])]
    if len(rows) < len(owners):
        lines.append(f"Not shown: {counted(len(owners) - len(rows), 'smaller owner')}.")
    if idle := report["load"]["idle"]:
        size, gpus = sum(vm["memory_gb"] or 0 for vm in idle), {(vm["host_moid"], vm["address"]) for vm in idle}
        names = listing(dict.fromkeys(vm["name"] for vm in idle), 3)
        lines.append(view.printable(f"Idle: {size:,} GB on {counted(len(gpus), 'GPU')}, allocated to {names}."))
    if unknown := [gpu for gpu in report["load"]["gpus"] if gpu["state"] == UNKNOWN]:
        causes = Counter(gpu["load_problem"] for gpu in unknown).most_common()
        reason = f"{'Main reason' if causes[1:] else 'Reason'}: {causes[0][0]}"
        lines.append(view.printable(f"Load: not known for {counted(len(unknown), 'GPU')}. {reason}."))
    return lines
