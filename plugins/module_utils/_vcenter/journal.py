"""The journal: what a run did to a host or VM and cannot be derived from live state. docs/journal.md has the format."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from .._core.errors import Unsupported
from .._core.timestamps import format_time, parse_time

ATTRIBUTE = "gpuops.journal"
VERSION = 2
LONGEST_ENTRY = 255
LONGEST_RUN_ID = 36
LEASE = timedelta(minutes=10)
VERSION_1_GRACE = timedelta(days=1)
# What vCenter's events say of the claim that the present maintenance, or the VM's being off, is the entry's doing.
PROOF, SILENT, CONTRARY = "proof", "silent", "contrary"
# Stands for the device ids that do not fit into an entry.
OTHER = "other"
MODE_LETTERS = {"passthrough": "p", "sriov": "s", "shared_direct": "d", "mig": "m"}


@dataclass(frozen=True)
class Reboot:
    """The host as it was just before we asked for its reboot. `devices` counts by id, and `modes` by id and mode."""

    requested_at: datetime
    boot_time: datetime
    devices: Mapping[str, int]
    modes: Mapping[str, int]
    driver_loaded: bool

    @property
    def ids(self) -> list[str]:
        """NVIDIA's come first, so that they are the last to lose their names."""
        found = {key.partition(" ")[0] for key in (*self.devices, *self.modes)}
        return sorted(found, key=lambda key: (not key.startswith("10de"), key))


@dataclass(frozen=True)
class Entry:
    """A host's `purpose` is `rollout` where the run means to bring it back, and `maintenance` where the user will.

    A VM that we stopped has the purpose `evacuation` or `reconfiguration`, and is to be started again. `host` is the
    MOID of the host that it was stopped for.

    `window` is the key of the event that last put the host or VM into service, 0 without one, and None in version 1.
    `drained` has a tag for each Kubernetes cluster whose nodes may be cordoned or stopped for the host.
    `evidence` is not stored.
    """

    run: str
    purpose: str
    lease_until: datetime
    reboot: Reboot | None = None
    window: int | None = None
    host: str | None = None
    evidence: str = PROOF
    drained: tuple[str, ...] = ()

    def holds(self, now: datetime) -> bool:
        """Events can lag behind a job that is alive, and version 1 gave them nothing to be held against."""
        if self.evidence == SILENT:
            return self.lease_until + (VERSION_1_GRACE if self.window is None else timedelta()) > now
        return self.evidence == PROOF


class Event(NamedTuple):
    """Either a return to service (the end of maintenance, the start of a VM) or a request to enter maintenance."""

    key: int
    time: datetime
    is_return: bool


def last_return(events: Sequence[Event]) -> int:
    return max((event.key for event in events if event.is_return), default=0)


def weigh(entry: Entry, events: Sequence[Event]) -> str:
    """Keys order the events, since a host stamps some of them by its own clock."""
    # An entry's times are cut to the second.
    end = entry.lease_until + timedelta(seconds=1)
    if entry.window is None:
        return CONTRARY if any(event.is_return and event.time > end for event in events) else SILENT
    since = [event for event in events if event.key > entry.window]
    if any(event.is_return or event.time > end for event in since):
        return CONTRARY
    return PROOF if since else SILENT


def run_name(run_id: str) -> str:
    """An id that would crowd the entry is replaced by its digest."""
    if len(json.dumps(run_id)) - 2 <= LONGEST_RUN_ID:
        return run_id
    return hashlib.sha256(run_id.encode()).hexdigest()[:12]


def fold(counts: Mapping[str, int], named: Collection[str]) -> Counter[str]:
    """Counts by id, or by id and mode, with OTHER for each id that is not `named`."""
    folded: Counter[str] = Counter()
    for key, count in counts.items():
        identifier, space, mode = key.partition(" ")
        folded[key if identifier in named else OTHER + space + mode] += count
    return folded


def encode(entry: Entry) -> str:
    """Devices are counted together, last id first, until the entry fits."""
    text, reboot = _encode(entry), entry.reboot
    named = [key for key in reboot.ids if key != OTHER] if reboot else []
    while reboot and named and len(text) > LONGEST_ENTRY:
        named.pop()
        reboot = replace(reboot, devices=fold(reboot.devices, named), modes=fold(reboot.modes, named))
        text = _encode(replace(entry, reboot=reboot))
    return text


def _encode(entry: Entry) -> str:
    content: dict[str, Any] = {
        "version": VERSION,
        "run": entry.run,
        "purpose": entry.purpose,
        "lease_until": format_time(entry.lease_until),
        "window": entry.window,
        "host": entry.host,
        "drained": " ".join(entry.drained) or None,
    }
    if reboot := entry.reboot:
        times = [int(time.timestamp()) for time in (reboot.requested_at, reboot.boot_time)]
        content["reboot"] = [*times, int(reboot.driver_loaded), " ".join(_counts(reboot, key) for key in reboot.ids)]
    return json.dumps({key: value for key, value in content.items() if value is not None}, separators=(",", ":"))


def _counts(reboot: Reboot, key: str) -> str:
    modes = {letter: reboot.modes.get(f"{key} {mode}") for mode, letter in MODE_LETTERS.items()}
    return f"{key}={reboot.devices.get(key, 0)}" + "".join(f"{name}{count}" for name, count in modes.items() if count)


def decode(text: str | None, owner: str) -> Entry | None:
    if not text or not text.strip():
        return None
    try:
        content = json.loads(text)
        if content["version"] not in (1, VERSION):
            raise Unsupported(
                f"The attribute {ATTRIBUTE} of {owner} has format version {content['version']}, and this release of "
                f"gpuops.vsphere knows versions up to {VERSION}. Upgrade the collection."
            )
        read_reboot = _reboot_of_version_1 if content["version"] == 1 else _reboot
        return Entry(
            str(content["run"]),
            str(content["purpose"]),
            parse_time(content["lease_until"]),
            read_reboot(content["reboot"]) if content.get("reboot") else None,
            int(content["window"]) if "window" in content else None,
            str(content["host"]) if "host" in content else None,
            drained=tuple(str(content.get("drained", "")).split()),
        )
    except (ValueError, KeyError, TypeError, OverflowError, OSError, RecursionError):
        raise Unsupported(
            f"The attribute {ATTRIBUTE} of {owner} is not a journal entry: {text[:200]!r}. "
            f"Check the state of {owner}, and then clear the attribute in the vSphere Client."
        ) from None


def _reboot(content: Sequence[Any]) -> Reboot:
    requested_at, boot_time, driver_loaded, listed = content
    names = {letter: mode for mode, letter in MODE_LETTERS.items()}
    devices, modes = Counter[str](), Counter[str]()
    for key, counts in (item.split("=") for item in str(listed).split()):
        total, *by_mode = re.split("([a-z])", counts)
        devices[key] = int(total)
        modes.update({f"{key} {names[letter]}": int(count) for letter, count in zip(by_mode[::2], by_mode[1::2])})
    requested_at, boot_time = (datetime.fromtimestamp(time, timezone.utc) for time in (requested_at, boot_time))
    return Reboot(requested_at, boot_time, +devices, modes, bool(driver_loaded))


def _reboot_of_version_1(content: Mapping[str, Any]) -> Reboot:
    return Reboot(
        parse_time(content["requested_at"]),
        parse_time(content["boot_time"]),
        {str(key): int(count) for key, count in dict(content["devices"]).items()},
        {str(key): int(count) for key, count in dict(content["modes"]).items()},
        bool(content["driver_loaded"]),
    )


@dataclass(frozen=True)
class Run:
    """This playbook run, at a moment of vCenter's clock."""

    id: str
    now: datetime
    purpose: str = "maintenance"
    take_over: bool = False
