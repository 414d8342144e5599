"""The journal: what a run did to a host or VM and cannot be derived from live state. docs/journal.md has the format."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from .errors import Unsupported
from .timestamps import format_time, parse_time

ATTRIBUTE = "gpuops.journal"
VERSION = 1
LEASE = timedelta(minutes=10)


@dataclass(frozen=True)
class Reboot:
    """The host as it was just before we asked for its reboot. `devices` counts by id, and `modes` by id and mode."""

    requested_at: datetime
    boot_time: datetime
    devices: Mapping[str, int]
    modes: Mapping[str, int]
    driver_loaded: bool


@dataclass(frozen=True)
class Entry:
    """A host's `purpose` is `rollout` where the run means to bring it back, and `maintenance` where the user will.

    A VM that we stopped has the purpose `evacuation` or `reconfiguration`, and is to be started again.
    """

    run: str
    purpose: str
    lease_until: datetime
    reboot: Reboot | None = None


def encode(entry: Entry) -> str:
    content: dict[str, Any] = {
        "version": VERSION,
        "run": entry.run,
        "purpose": entry.purpose,
        "lease_until": format_time(entry.lease_until),
    }
    if entry.reboot:
        content["reboot"] = {
            "requested_at": format_time(entry.reboot.requested_at),
            "boot_time": format_time(entry.reboot.boot_time),
            "devices": dict(entry.reboot.devices),
            "modes": dict(entry.reboot.modes),
            "driver_loaded": entry.reboot.driver_loaded,
        }
    return json.dumps(content, separators=(",", ":"))


def decode(text: str | None, owner: str) -> Entry | None:
    if not text or not text.strip():
        return None
    try:
        content = json.loads(text)
        if content["version"] != VERSION:
            raise Unsupported(
                f"The attribute {ATTRIBUTE} of {owner} has format version {content['version']}, and this release of "
                f"gpuops.vsphere knows version {VERSION}. Upgrade the collection."
            )
        reboot = _reboot(content["reboot"]) if content.get("reboot") else None
        return Entry(str(content["run"]), str(content["purpose"]), parse_time(content["lease_until"]), reboot)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise Unsupported(
            f"The attribute {ATTRIBUTE} of {owner} is not a journal entry: {text[:200]!r}. "
            "Check its state, then empty the attribute in the vSphere Client."
        ) from None


def _reboot(content: Mapping[str, Any]) -> Reboot:
    return Reboot(
        parse_time(content["requested_at"]),
        parse_time(content["boot_time"]),
        {str(key): int(count) for key, count in dict(content["devices"]).items()},
        {str(key): int(count) for key, count in dict(content["modes"]).items()},
        bool(content["driver_loaded"]),
    )
