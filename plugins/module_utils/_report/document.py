"""The report as data. Every format is rendered from it, and the JSON file is exactly this.

The JSON file is a stored format. Keys may be added, and readers here must do without them. Removing a key or changing
its meaning takes a new VERSION, and `parse` must go on opening the old ones.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._core.errors import InvalidInput, Unsupported
from .._core.text import natural_key
from .._hosts.facts import drift, host_row
from .._usage.request import Request
from .._vcenter.host import Host

Row = dict[str, Any]
Report = dict[str, Any]

FORMAT, VERSION = "gpuops.vsphere.report", 1
FIGURES = ("consumed", "remaining", "remaining_at_least", "max", "unused_reservation", "remaining_if_host_fails")
MEMORY = ("memory_gb", "used_gb", "free_gb", "stranded_gb")
PLACE = ("cluster", "cluster_moid", "host", "host_moid")
SUBJECT = ("profile", "profile_id", "vgpu_profile", "directpath_device")
NOT_APPLICABLE = (None, "no_device", "not_offered", "other_mode")
# Listed here, so that a change to a module's result cannot leak into the stored format.
KEYS = {
    "capacity": ("scope", *PLACE, *SUBJECT, *FIGURES, "zero_reason", "problem", "source"),
    "gpus": (*PLACE, "address", "id", "name", "model", "mode", "vms", *MEMORY, "locked_to_size_gb", "problem"),
    "hosts": (*PLACE, "state", "in_maintenance", "version", "driver_version", "reboot_required", "pending_devices"),
    "drift": ("cluster", "cluster_moid", "setting", "values"),
}
# Files of earlier releases lack these, and `left_out` too.
ADDED_KEYS = {"capacity": ("device_group", "partial"), "hosts": ("problem",)}
# Files of earlier releases lack these tables, and so does an audit's.
USAGE_KEYS = {
    "usage": ("group", "kind", "vms", "allocated_gb", "powered_off_vms", "powered_off_gb", "partial", "idle_gb"),
    "powered_off": ("name", "moid", "group", "kind", "cluster", "host", "power_state", "vgpu_profiles", "memory_gb"),
}
LOAD_FIGURES = ("state", "average_percent", "peak_percent", "idle_hours", "history_hours")
LOAD_KEYS = {
    "gpus": ("host", "host_moid", "address", *LOAD_FIGURES, "history", "load_problem"),
    "idle": ("name", "moid", "group", "kind", *PLACE, "address", "memory_gb", "idle_hours", "holds_other_gpus"),
}
# Matches the values that come from the load counters. `load` is the last key, and a name's quotes are escaped.
LOAD = re.compile(r'"idle_gb": \w+|^  "load": .*', re.MULTILINE | re.DOTALL)
AUDIT_KEYS = {
    "findings": ("id", "severity", "object", "evidence", "fix"),
    "not_examined": ("id", "object", "cause", "reason"),
    "rules": ("id", "expects", "status", "passed", "failed", "not_examined"),
}


def build(
    as_of: str,
    vcenter: Mapping[str, str | None],
    scope: str,
    capacity: Iterable[Row],
    gpus: Iterable[Row],
    hosts: Sequence[Host],
    packages: Mapping[str, Mapping[str, str]],
    left_out: Sequence[str] = (),
) -> Report:
    """`packages` holds, by MOID, the package lists that were read. `left_out` names what may hide further hosts."""
    clusters: dict[str | None, list[tuple[Host, Row]]] = {}
    for host in sorted(hosts, key=_order):
        row = host_row(host, (), packages.get(host.moid))
        clusters.setdefault(host.ref.cluster.moid if host.ref.cluster else None, []).append((host, row))
    tables = {
        # In a fleet of several GPU models, most host rows would only say that the host has another.
        "capacity": [row for row in capacity if row["scope"] == "cluster" or applies(row)],
        "gpus": gpus,
        "hosts": [_host(row, moid) for moid, members in clusters.items() for host, row in members],
        "drift": [
            {**found, "cluster_moid": moid} for moid, members in clusters.items() for found in drift(*zip(*members))
        ],
    }
    return {
        "format": FORMAT,
        "format_version": VERSION,
        "as_of": as_of,
        "vcenter": {"address": vcenter["address"], "version": vcenter["version"]},
        "scope": scope,
        "left_out": list(left_out),
        **{name: [{key: row[key] for key in all_keys(name)} for row in rows] for name, rows in tables.items()},
    }


def all_keys(table: str) -> tuple[str, ...]:
    return *KEYS[table], *ADDED_KEYS.get(table, ())


def with_audit(report: Report, audit: Mapping[str, Iterable[Row]]) -> Report:
    return {**report, "audit": _stored(audit, AUDIT_KEYS)}


def with_usage(report: Report, request: Request, usage: Mapping[str, Any]) -> Report:
    load = {"hours": request.load_hours, "idle_percent": request.idle_percent, "note": usage["note"]}
    return {
        **report,
        "group_by": request.group_by,
        "attribute": request.attribute,
        **_stored(usage, USAGE_KEYS),
        "load": {**load, **_stored(usage, LOAD_KEYS)},
    }


def _stored(found: Mapping[str, Iterable[Row]], tables: Mapping[str, Sequence[str]]) -> dict[str, list[Row]]:
    return {name: [{key: row[key] for key in keys} for row in found[name]] for name, keys in tables.items()}


def applies(row: Row) -> bool:
    """Whether the cluster or host has the hardware for this profile, or may have."""
    return bool(row["max"] != 0 or row["consumed"] or row["zero_reason"] not in NOT_APPLICABLE)


def _order(host: Host) -> tuple[Any, ...]:
    return host.ref.cluster is None, natural_key(host.ref.cluster_name or ""), natural_key(host.name)


def _host(row: Row, cluster_moid: str | None) -> Row:
    pending = [
        {key: device[key] for key in ("address", "name", "active_mode", "configured_mode")}
        for device in row["devices"] or ()
        if device["active_mode"] != device["configured_mode"]
    ]
    return {
        **row,
        "cluster_moid": cluster_moid,
        "host": row["name"],
        "host_moid": row["moid"],
        "driver_version": row["driver"] and row["driver"]["version"],
        "pending_devices": None if row["devices"] is None else pending,
    }


def render(report: Report) -> str:
    """One row a line, which keeps a large file small and its history readable."""

    def text(value: object, indent: str) -> str:
        inner = f"{indent}  "
        if value and isinstance(value, list):
            return "[\n" + ",\n".join(f"{inner}{json.dumps(row)}" for row in value) + f"\n{indent}]"
        if isinstance(value, dict) and any(isinstance(item, list) for item in value.values()):
            lines = (f"{inner}{json.dumps(key)}: {text(item, inner)}" for key, item in value.items())
            return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
        return json.dumps(value)

    return text(report, "") + "\n"


def parse(content: bytes, path: str) -> Report:
    try:
        report = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"'{path}' is not JSON: {error}.") from None
    if not isinstance(report, dict) or report.get("format") != FORMAT:
        raise InvalidInput(f"'{path}' is not a report of this collection: its format is not '{FORMAT}'.")
    if report.get("format_version") != VERSION:
        raise Unsupported(
            f"'{path}' has the format version {report.get('format_version')!r}, but this release reads only "
            f"version {VERSION}. Upgrade the collection."
        )
    _require(report, ("as_of", "vcenter", "scope", *KEYS), path, "the report")
    _require(report["vcenter"], ("address", "version"), path, "vcenter")
    _require_tables(report, KEYS, path, "")
    if not isinstance(report.get("left_out", []), list):
        raise InvalidInput(f"'{path}' is damaged: left_out is not a list.")
    if "usage" in report:
        _require(report, ("group_by", "attribute", *USAGE_KEYS, "load"), path, "the report")
        _require(report["load"], ("hours", "idle_percent", "note", *LOAD_KEYS), path, "load")
        _require_tables(report, USAGE_KEYS, path, "")
        _require_tables(report["load"], LOAD_KEYS, path, "load.")
    if "audit" in report:
        _require(report["audit"], tuple(AUDIT_KEYS), path, "audit")
        _require_tables(report["audit"], AUDIT_KEYS, path, "audit.")
    return report


def _require_tables(owner: Report, tables: Mapping[str, Sequence[str]], path: str, prefix: str) -> None:
    for name, keys in tables.items():
        if not isinstance(owner[name], list):
            raise InvalidInput(f"'{path}' is damaged: {prefix}{name} is not a list.")
        for index, row in enumerate(owner[name]):
            _require(row, keys, path, f"{prefix}{name}[{index}]")


def _require(value: object, keys: Sequence[str], path: str, where: str) -> None:
    for key in keys:
        if not isinstance(value, dict) or key not in value:
            raise InvalidInput(f"'{path}' is damaged: {where} lacks '{key}'.")
    for key in (*FIGURES, *MEMORY):
        if isinstance(value, dict) and not isinstance(value.get(key), (int, type(None))):
            raise InvalidInput(f"'{path}' is damaged: {where}.{key} is neither a whole number nor null.")
