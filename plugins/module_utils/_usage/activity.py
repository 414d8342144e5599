"""Whether a GPU is free, idle, busy or unknown. Idle invites reclaiming it, so any doubt makes it unknown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._capacity.card import MIG
from .._core.text import listing
from .counters import HOUR, TOTAL, Readings, Series, by_address

Row = dict[str, Any]

FREE, IDLE, BUSY, UNKNOWN = STATES = ("free", "idle", "busy", "unknown")
LEAST_IDLE_MINUTES = 30
HISTORY_POINTS = 24
NO_SERIES = Series(0, 0, ())


def activity(
    gpu: Row, measured: Sequence[str], readings: Readings, uptimes: Mapping[str, float], idle_percent: int
) -> Row:
    """`measured` are the addresses of its host's GPUs that can have counters. `uptimes` are in seconds, by MOID."""
    recent, history = (
        by_address(series, measured).get(gpu["address"], NO_SERIES) for series in (readings.recent, readings.history)
    )
    longest = max(recent, history, key=lambda series: series.seconds)
    peak = max((percent for series in (recent, history) for age, percent in series.samples), default=None)
    # What the GPU did before its latest VM started says nothing about that VM.
    uptime = min((uptimes[vm["moid"]] for vm in gpu["vms"] if vm["moid"] in uptimes), default=float("inf"))
    problem = None
    if not gpu["vms"] and gpu["used_gb"] == 0:
        state = FREE
    elif peak is not None and peak >= idle_percent:
        state = BUSY
    else:
        problem = _why_no_samples(gpu, measured, readings) if peak is None else _why_not_idle(gpu, recent, uptime)
        problem = problem or readings.problem
        state = UNKNOWN if problem else IDLE
    return {
        "state": state,
        "average_percent": _mean([percent for age, percent in longest.samples]),
        "peak_percent": peak,
        "idle_hours": round(min(longest.seconds, uptime) / HOUR, 1) if state == IDLE else None,
        "history_hours": longest.span // HOUR if longest.samples else None,
        "history": _thinned(longest) if longest.samples else None,
        "load_problem": problem,
    }


def _why_no_samples(gpu: Row, measured: Sequence[str], readings: Readings) -> str:
    if gpu["address"] not in measured:
        return "vCenter cannot measure a GPU in passthrough"
    instances = [instance for instance in readings.recent if instance != TOTAL]
    if instances and not by_address(readings.recent, measured):
        return f"the names of vCenter's counters ({listing(instances, 3)}) do not show which GPU each measures"
    return readings.problem or "vCenter has no samples of this GPU"


def _why_not_idle(gpu: Row, recent: Series, uptime: float) -> str | None:
    if gpu["mode"] == MIG:
        return "a GPU in MIG mode may report no load while it works"
    if gpu["used_gb"] is None or not gpu["vms"]:
        return "vCenter does not reveal what runs on this GPU"
    if uptime < LEAST_IDLE_MINUTES * 60:
        return f"a VM on this GPU started less than {LEAST_IDLE_MINUTES} minutes ago"
    if recent.seconds < LEAST_IDLE_MINUTES * 60:
        return f"vCenter has samples for less than {LEAST_IDLE_MINUTES} minutes of the last hour"
    return None


def _thinned(series: Series) -> list[int | None]:
    """Means of equal spans of time, the oldest first."""
    count = max(1, min(HISTORY_POINTS, series.span // series.period))
    spans: list[list[float]] = [[] for index in range(count)]
    for age, percent in series.samples:
        spans[age * count // series.span].append(percent)
    return [round(sum(span) / len(span)) if span else None for span in reversed(spans)]


def _mean(values: Sequence[float]) -> float | None:
    return round(sum(values) / len(values), 1) if values else None
