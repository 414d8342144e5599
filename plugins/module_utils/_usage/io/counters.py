"""Reads the hosts' GPU utilisation from vCenter's PerformanceManager. It changes no statistics level."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any

from ..._core.errors import GpuopsError, PermissionDenied, Unsupported
from ..._vcenter.host import Host
from ..._vcenter.io.each_host import answer_or_error
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Soap
from ..counters import HOUR, REAL_TIME, Interval, Readings, Series, Statistics

# A host's series by instance.
Answer = dict[str, Series]

COUNTER = ("gpu", "utilization", "average")
DOING = "read the GPU counters"
# vCenter takes 256 metrics in a query by default, and a host may count once for each of its GPUs.
HOSTS_IN_A_QUERY = 64
# Beyond this many, the fault is vCenter's, and looking for single hosts would only add requests.
MOST_FAILED_HOSTS = 8


def read_load(soap: Soap, hosts: Sequence[Host], now: datetime, hours: int) -> tuple[dict[str, Readings], str | None]:
    """Each host's readings by MOID, and what vCenter does not keep. Broken statistics cost only the load."""
    statistics = answer_or_error(partial(_read_statistics, soap))
    if isinstance(statistics, PermissionDenied):
        raise statistics
    if isinstance(statistics, GpuopsError):
        return {host.moid: Readings(problem=statistics.message.rstrip(".")) for host in hosts}, statistics.message
    by_interval: dict[Interval, list[str]] = {REAL_TIME: [host.moid for host in hosts]}
    for host in hosts:
        if (interval := statistics.interval_for(host, hours * HOUR)) != REAL_TIME:
            by_interval.setdefault(interval, []).append(host.moid)
    answers = {
        interval: _in_batches(partial(_query, soap, statistics.counter_id, interval, now, hours * HOUR), moids)
        for interval, moids in by_interval.items()
    }
    recent = answers.pop(REAL_TIME)
    history = {host: answer for found in answers.values() for host, answer in found.items()}
    readings = {host: _readings(answer, history.get(host, {})) for host, answer in recent.items()}
    return readings, statistics.shortfall(hours * HOUR)


def _read_statistics(soap: Soap) -> Statistics:
    """Counter ids differ between servers, and can change when one restarts."""
    manager = moid(soap.content.perfManager)
    found = soap.properties(vim.PerformanceManager, [manager], ["perfCounter", "historicalInterval"], DOING)
    values = found.get(manager, {})
    intervals = [
        Interval(str(item.name), int(item.samplingPeriod), int(item.length), int(item.level or 1))
        for item in sorted(values.get("historicalInterval", ()), key=lambda item: item.samplingPeriod)
        if item.enabled
    ]
    for item in values.get("perfCounter", ()):
        if (item.groupInfo.key, item.nameInfo.key, str(item.rollupType)) == COUNTER:
            return Statistics(int(item.key), int(item.level or 4), int(item.perDeviceLevel or 4), intervals)
    raise Unsupported(f"This vCenter has no counter {'.'.join(COUNTER)}.")


def _in_batches(
    query: Callable[[Sequence[str]], dict[str, Answer]], hosts: Sequence[str]
) -> dict[str, Answer | GpuopsError]:
    """A refused batch is halved, which gets below vCenter's query limit or finds the host that is at fault."""
    answers: dict[str, Answer | GpuopsError] = {}
    size, failures = HOSTS_IN_A_QUERY, 0
    while batch := hosts[len(answers) : len(answers) + size]:
        found = answer_or_error(partial(query, batch))
        if not isinstance(found, GpuopsError):
            answers.update((host, found.get(host, {})) for host in batch)
        elif len(batch) > 1 and failures < MOST_FAILED_HOSTS:
            size = len(batch) // 2
        else:
            answers.update(dict.fromkeys(batch, found))
            size, failures = HOSTS_IN_A_QUERY, failures + 1
    refusals = [answer for answer in answers.values() if isinstance(answer, PermissionDenied)]
    if refusals and len(refusals) == len(answers):
        raise refusals[0]
    return answers


def _query(
    soap: Soap, counter_id: int, interval: Interval, now: datetime, seconds: int, hosts: Sequence[str]
) -> dict[str, Answer]:
    """As CSV, which spares pyVmomi an object for each sample."""
    types, span = vim.PerformanceManager, min(seconds, interval.length)
    specs = [
        types.QuerySpec(
            entity=soap.reference(vim.HostSystem, host),
            metricId=[types.MetricId(counterId=counter_id, instance="*")],
            intervalId=interval.period,
            startTime=now - timedelta(seconds=span),
            format="csv",
        )
        for host in hosts
    ]
    found = soap.read(lambda: soap.content.perfManager.QueryPerf(specs), DOING)
    return {moid(item.entity): _answer(item, span) for item in found or () if item.sampleInfoCSV}


def _answer(metric: Any, span: int) -> Answer:
    """vCenter may answer in another interval than the one asked for. Values are hundredths, and a gap is -1."""
    fields = metric.sampleInfoCSV.split(",")
    try:
        period, ages = int(fields[0]), _ages(tuple(fields[1::2]))
        return {
            str(series.id.instance): Series(
                period,
                span,
                [
                    (age, int(value) / 100)
                    for age, value in zip(ages, (series.value or "").split(","))
                    if value.isdecimal() and age < span
                ],
            )
            for series in metric.value
        }
    except ValueError as error:
        raise Unsupported(f"Cannot {DOING}: the times of the samples cannot be read ({error}).") from None


@cache
def _ages(stamps: tuple[str, ...]) -> list[int]:
    times = [datetime.fromisoformat(stamp.replace("Z", "+00:00")) for stamp in stamps]
    newest = max(times)
    return [int((newest - time).total_seconds()) for time in times]


def _readings(recent: Answer | GpuopsError, history: Answer | GpuopsError) -> Readings:
    errors = [item.message.rstrip(".") for item in (recent, history) if isinstance(item, GpuopsError)]
    return Readings(
        recent if isinstance(recent, dict) else {},
        history if isinstance(history, dict) else {},
        next(iter(errors), None),
    )
