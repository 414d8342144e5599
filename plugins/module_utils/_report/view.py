"""What the terminal table and the page share: the report by cluster, without the rows that say nothing."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from .._core.text import listing
from .document import FIGURES, Report, Row, applies

STANDALONE = "Standalone hosts"
# Each zero reason in words, and in the one word that fits a cell of the heat map.
REASONS = {
    "full": ("full", "full"),
    "locked_to_another_size": ("locked to another size", "locked"),
    "reserved": ("free capacity is reserved", "reserved"),
    "maintenance": ("host in maintenance", "maint."),
    "unreachable": ("host unreachable", "offline"),
    "passthrough": ("GPUs in passthrough", "passthru"),
    "no_driver": ("no host driver", "no driver"),
    "not_shared_direct": ("graphics type is not Shared Direct", "shared"),
    "not_in_passthrough": ("device not in passthrough", "off"),
    "other_mode": ("MIG mode does not match", "mode"),
    "not_offered": ("not offered by the host driver", "n/a"),
    "no_device": ("no such device", "n/a"),
}
ROW_CONTENT = itemgetter("host_moid", *FIGURES, "zero_reason", "problem", "source")
VGPU_SERIES = re.compile(r"(.+-[0-9]+)([a-z])")


@dataclass
class Column:
    """A profile, or several that differ only in their series letter. `hosts` holds the host rows by MOID."""

    label: str
    named: bool
    total: Row | None = None
    hosts: dict[str, Row] = field(default_factory=dict)

    @property
    def rows(self) -> list[Row]:
        return [*([self.total] if self.total else []), *self.hosts.values()]


@dataclass
class Group:
    """A cluster, or all the standalone hosts."""

    name: str
    moid: str | None
    hosts: list[Row] = field(default_factory=list)
    gpus: list[Row] = field(default_factory=list)
    drift: list[Row] = field(default_factory=list)
    capacity: list[Row] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)


def groups(report: Report) -> list[Group]:
    """Clusters of one name, in different datacenters or folders, get their MOIDs added."""
    found: dict[str | None, Group] = {}
    for table in ("hosts", "capacity", "gpus", "drift"):
        for row in report[table]:
            moid = row["cluster_moid"]
            if moid not in found:
                found[moid] = Group(row["cluster"] if moid else STANDALONE, moid)
            getattr(found[moid], table).append(row)
    names = Counter(group.name for group in found.values())
    for group in found.values():
        group.columns = _folded([column for column in _columns(group.capacity) if _has_hardware(column, group)])
        if group.moid and names[group.name] > 1:
            group.name += f" ({group.moid})"
    return list(found.values())


def has_vcenter(report: Report) -> bool:
    """An audit can run without a vCenter. Its tables of hosts are then empty."""
    return report["vcenter"]["version"] is not None


def subject(row: Row) -> str:
    return str(row["profile"] or row["vgpu_profile"] or device(row))


def device(row: Row) -> str | None:
    found = row["directpath_device"]
    return None if not found else f"{found['device']} ({found['label']})" if found["label"] else str(found["device"])


def _columns(rows: Iterable[Row]) -> list[Column]:
    columns: dict[tuple[str | None, str], Column] = {}
    for row in rows:
        key = (row["profile_id"], subject(row))
        if key not in columns:
            columns[key] = Column(key[1], named=row["profile"] is not None)
        if row["host_moid"]:
            columns[key].hosts[row["host_moid"]] = row
        else:
            columns[key].total = row
    return list(columns.values())


def _has_hardware(column: Column, group: Group) -> bool:
    """An unreachable host might offer any profile. Only the reachable hosts decide which profiles are shown."""
    unreachable = {host["host_moid"] for host in group.hosts if host["state"] != "connected"}
    if group.hosts and len(unreachable) == len(group.hosts):
        return True
    return any(
        applies(row) and row["host_moid"] not in unreachable and row["zero_reason"] != "unreachable"
        for row in column.rows
    )


def _folded(columns: Sequence[Column]) -> list[Column]:
    """Unused A, B, C and Q profiles of one size become one column, such as nvidia_l4-4a/c/q, if no figure differs."""
    kept: dict[object, Column] = {}
    for column in columns:
        match = None if column.named else VGPU_SERIES.fullmatch(column.label)
        if not match or any(row["consumed"] for row in column.rows):
            kept[id(column)] = column
            continue
        key = (match[1], *map(ROW_CONTENT, column.rows))
        if kept.setdefault(key, column) is not column:
            kept[key].label += f"/{match[2]}"
    return list(kept.values())


def note(row: Row) -> str:
    """Why a figure is unknown or nothing remains."""
    if row["problem"]:
        return str(row["problem"]).replace("not_responding", "not responding")
    return reason(row)[0] if row["zero_reason"] else ""


def gaps(report: Report) -> list[str]:
    """A sentence for each kind of thing that the report could not read."""
    broken = [host for host in report["hosts"] if host.get("problem")]
    names = listing((host["host"] for host in broken), 3)
    lines = [f"Some data of {names} could not be read. {broken[0]['problem']}"] if broken else []
    totals = (row for row in report["capacity"] if row.get("partial") and not row["host_moid"])
    if clusters := dict.fromkeys(row["cluster"] for row in totals):
        lines.append(f"Totals are partial for {listing(clusters, 3)}: not every host and VM could be read.")
    if left_out := report.get("left_out"):
        places = listing(map(str, left_out), 3)
        lines.append(f"The report lacks any hosts in {places}, which could not be read.")
    return lines


def reason(row: Row) -> tuple[str, str]:
    return REASONS.get(row["zero_reason"]) or (str(row["zero_reason"] or "none left").replace("_", " "), "none")


def one_cause(rows: Sequence[Row]) -> bool:
    """Whether a single remark, such as `host in maintenance`, says all that these rows do."""
    return len(rows) > 1 and all(
        not (row["max"] or row["consumed"] or row["remaining"])
        and (row["consumed"], note(row)) == (rows[0]["consumed"], note(rows[0]))
        for row in rows
    )


def figure(value: int | None) -> str:
    return "?" if value is None else f"{value:,}"


def remaining(row: Row, at_least: str) -> str:
    if row["remaining"] is None and row["remaining_at_least"]:
        return at_least + figure(row["remaining_at_least"])
    return figure(row["remaining"])


def owner(row: Row) -> str:
    return "(none)" if row["group"] is None else str(row["group"])


def grouping(report: Report) -> str:
    return {
        "cluster": "VKS cluster",
        "namespace": "vSphere Namespace",
        "folder": "folder",
        "attribute": f"the custom attribute '{report['attribute']}'",
    }.get(report["group_by"], "VKS cluster, vSphere Namespace or folder")


def loads(report: Report) -> dict[tuple[str, str], Row]:
    """Each GPU's load by its host's MOID and its address. An audit and a report of an earlier release have none."""
    return {(row["host_moid"], row["address"]): row for row in report["load"]["gpus"]} if "usage" in report else {}


def hours(value: float) -> str:
    return f"{value / 24:.0f} d" if value >= 72 else f"{value:g} h"


def sources(report: Report) -> set[str]:
    return {row["source"] for row in report["capacity"]}


def source_sentence(report: Report) -> str:
    if sources(report) == {"estimate"}:
        return "The figures are an estimate from the GPUs, their modes and the running VMs."
    marked = ", except those marked as an estimate" if "estimate" in sources(report) else ""
    return f"The figures come from vCenter{marked}."


def printable(text: str) -> str:
    """Control characters, line breaks and changes of direction in a name would disturb what is around it."""
    if text.isprintable():
        return text
    joiners = "\u200c\u200d"
    return "".join(
        " " if unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp") and char not in joiners else char
        for char in text
    )
