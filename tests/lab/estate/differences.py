"""Where the answers of a real vCenter and of its copy differ, as a page that names nothing of the estate."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .cards import gpus_of
from .document import Json

# What Ansible adds, and what only repeats the rows in words or goes by names.
IGNORED = {"changed", "failed", "failed_when_result", "failed_when_suppressed_exception", "exception", "invocation"}
IGNORED |= {"msg", "warnings", "deprecations", "diff", "ansible_facts", "drift"}
# Fields whose texts are the collection's own words. Any other text is shown only as being there.
OWN_WORDS = {"state", "kind", "type", "reason", "zero_reason", "source", "error_code", "version", "graphics_type"}
OWN_WORDS |= {"assignment_policy", "configured_mode", "active_mode", "vgpu_mode"}
# Fields whose keys are chosen by someone.
OPAQUE = {"packages", "dvx"}
ROW_KEYS = (
    "moid",
    "host_moid",
    "cluster_moid",
    "profile_id",
    "address",
    "id",
    "vgpu_profile",
    "device",
    "label",
    "name",
)
MOST_ROWS = 500
ABSENT = object()


class Difference(NamedTuple):
    field: str
    host: str
    vgpu_profile: str
    real: str
    lab: str


def differences(real: Json, lab: Json, snapshot: Json) -> Counter[Difference]:
    hosts = {host["id"]: _described(host) for host in snapshot["hosts"]}
    offered = {name for host in snapshot["hosts"] for name in host["vgpu_profiles"]}
    found: Counter[Difference] = Counter()
    for path, rows, values in _compared(real, lab, (), ()):
        texts = [text for row in rows for text in _identity(row)]
        host = next((hosts[text] for text in texts if text in hosts), "")
        profile = next((text for text in texts if text in offered), "")
        shown = [_shown(value, path[-1], offered) for value in values]
        found[
            Difference(".".join(path), host, profile, shown[0], shown[1] + " (another)" * (shown[0] == shown[1]))
        ] += 1
    return found


def page(found: Mapping[Difference, int], snapshot: Json, answers: Json) -> str:
    counts = ", ".join(f"{len(snapshot[part])} {part.replace('_', ' ')}" for part in ("clusters", "hosts", "vms"))
    lines = ["# Differences between a vCenter and the lab", "", f"vCenter {snapshot['vcenter']['version']}: {counts}."]
    if failed := [f"`{name}` ({answer['error_code']})" for name, answer in answers.items() if answer.get("error_code")]:
        lines.append(f"These failed on the vCenter: {', '.join(failed)}.")
    if snapshot["unread"]:
        lines.append(f"Parts that the export could not read: {len(snapshot['unread'])}.")
    if not found:
        return "\n".join([*lines, "", "The lab gave the same answers.", ""])
    lines += ["", "| Field | Host | vGPU profile | vCenter | Lab | Times |", "|---|---|---|---|---|---|"]
    rows = sorted(found.items(), key=lambda row: (-row[1], row[0]))
    lines += [f"| {' | '.join(difference)} | {count} |" for difference, count in rows[:MOST_ROWS]]
    lines += ["", f"There are {len(rows) - MOST_ROWS} more."] if rows[MOST_ROWS:] else []
    return "\n".join([*lines, ""])


def _compared(real: Any, lab: Any, path: tuple[str, ...], rows: tuple[Json, ...]) -> Iterator[tuple[Any, ...]]:
    if real == lab:
        return
    if isinstance(real, dict) and isinstance(lab, dict) and not OPAQUE.intersection(path):
        for key in {**real, **lab}:
            if len(path) != 1 or key not in IGNORED:
                yield from _compared(real.get(key, ABSENT), lab.get(key, ABSENT), (*path, key), rows)
    elif isinstance(real, list) and isinstance(lab, list) and all(isinstance(row, dict) for row in real + lab):
        ours, theirs = _by_identity(real), _by_identity(lab)
        for key, row in {**ours, **theirs}.items():
            yield from _compared(ours.get(key, ABSENT), theirs.get(key, ABSENT), path, (*rows, row))
    else:
        yield path, rows, (real, lab)


def _identity(row: Json) -> list[str]:
    """Of the row, and of the host, cluster, VM or profile that it is about."""
    owners = [row, *(value for key, value in row.items() if isinstance(value, dict) and key != "driver")]
    return [owner[key] for owner in owners for key in ROW_KEYS if isinstance(owner.get(key), str)]


def _by_identity(rows: list[Json]) -> dict[tuple[object, ...], Json]:
    seen: Counter[tuple[str, ...]] = Counter()
    keyed = {}
    for row in rows:
        identity = tuple(_identity(row))
        seen[identity] += 1
        keyed[identity, seen[identity]] = row
    return keyed


def _shown(value: Any, field: str, offered: set[str]) -> str:
    if value is ABSENT:
        return "absent"
    if isinstance(value, str):
        return value if field in OWN_WORDS or value in offered else "a text"
    if isinstance(value, list):
        return f"a list of {len(value)}"
    return "present" if isinstance(value, dict) else json.dumps(value)


def _described(host: Json) -> str:
    cards = Counter(
        " ".join(filter(None, (gpu["name"], gpu["graphics"]["active_mode"] or gpu["graphics"]["active_type"])))
        for gpu in gpus_of(host)
    )
    state = "in maintenance" if host["in_maintenance"] else host["state"]
    return ", ".join([f"ESXi {host['version'] or 'unknown'}", state, *(f"{n} x {card}" for card, n in cards.items())])
