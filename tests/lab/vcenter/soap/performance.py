"""The PerformanceManager, as far as the GPU counters of hosts go."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

from pyVmomi import vim

from ..model import Host, PciDevice
from ..state import State
from .objects import Call, invalid_argument

Manager = vim.PerformanceManager
HOUR = 3600
REAL_TIME = 20
GAP = -1
QUERY_LIMIT = "config.vpxd.stats.maxQueryMetrics"
# By seconds per sample: the interval's name, and for how many seconds it keeps a sample.
INTERVALS = {
    300: ("Past day", 24 * HOUR),
    1800: ("Past week", 7 * 24 * HOUR),
    7200: ("Past month", 30 * 24 * HOUR),
    86400: ("Past year", 365 * 24 * HOUR),
}
UTILIZATION = ("gpu", "utilization", "average", "percent")
# A client has to tell these apart by group, name and rollup. Only UTILIZATION has samples.
COUNTERS = (
    ("cpu", "utilization", "average", "percent"),
    ("gpu", "utilization", "none", "percent"),
    UTILIZATION,
    ("gpu", "utilization", "maximum", "percent"),
    ("gpu", "mem.used", "average", "kiloBytes"),
    ("gpu", "temperature", "average", "celsius"),
)
DEFAULT_LOAD = [60]


def intervals(state: State) -> list[Any]:
    return [
        vim.HistoricalInterval(
            key=key,
            samplingPeriod=period,
            name=name,
            length=length,
            level=state.statistics_levels.get(period) or 1,
            enabled=state.statistics_levels.get(period, 1) > 0,
        )
        for key, (period, (name, length)) in enumerate(INTERVALS.items(), 1)
    ]


def counters(state: State) -> list[Any]:
    def described(key: str) -> Any:
        return vim.ElementDescription(key=key, label=key, summary=key)

    return [
        Manager.CounterInfo(
            key=_key(state, counter),
            groupInfo=described(counter[0]),
            nameInfo=described(counter[1]),
            rollupType=counter[2],
            unitInfo=described(counter[3]),
            statsType="absolute",
            level=_levels(state)[0] if counter[2] == "average" else 4,
            perDeviceLevel=_levels(state)[1] if counter[2] == "average" else 4,
        )
        for counter in COUNTERS
        if counter[0] != "gpu" or state.switches.gpu_counters
    ]


def query(call: Call, specs: list[Any]) -> list[Any]:
    limit = int(call.state.settings.get(QUERY_LIMIT, 256))
    if 0 <= limit < sum(len(spec.metricId) for spec in specs if spec.intervalId != REAL_TIME):
        text = "This operation is restricted by the administrator - 'vpxd.stats.maxQueryMetrics'."
        raise vim.fault.RestrictedByAdministrator(details="vpxd.stats.maxQueryMetrics", msg=text)
    return [answer for spec in specs if (answer := _answer(call, spec))]


def _key(state: State, counter: tuple[str, ...]) -> int:
    """Ids differ between servers."""
    return 400 + 10 * sum(state.release) + COUNTERS.index(counter)


def _levels(state: State) -> tuple[int, int]:
    """The statistics levels that keep a host's total, and each device."""
    return (1, 3) if state.release >= (8, 0, 3) else (4, 4)


def _answer(call: Call, spec: Any) -> Any:
    state, host, period = call.state, call.resolve(spec.entity).value, spec.intervalId
    if period != REAL_TIME and period not in INTERVALS:
        raise invalid_argument("querySpec.interval")
    if not isinstance(host, Host) or (period == REAL_TIME and not host.reachable):
        return None
    if host.statistics_fault:
        raise host.statistics_fault
    now = int(state.clock.now().timestamp())
    oldest = max(now - INTERVALS.get(period, ("", HOUR))[1], spec.startTime.timestamp() if spec.startTime else 0)
    newest = now - now % period
    end = spec.endTime.timestamp() if spec.endTime else now
    times = [time for time in range(newest, int(oldest), -period) if time <= end][::-1]
    if period == REAL_TIME and (spec.maxSample or not (spec.startTime or spec.endTime)):
        times = times[-(spec.maxSample or 1) :]
    asked = {metric.instance for metric in spec.metricId if metric.counterId == _key(state, UTILIZATION)}
    series = {
        Manager.MetricId(counterId=_key(state, UTILIZATION), instance=instance): values
        for instance, values in _series(state, host, period, [newest - time for time in times])
        if asked & {"*", instance}
    }
    if not (series and times):
        return None
    stamps = [datetime.fromtimestamp(time, timezone.utc) for time in times]
    if spec.format == "csv":
        return Manager.EntityMetricCSV(
            entity=spec.entity,
            sampleInfoCSV=",".join(f"{period},{stamp.isoformat()[:19]}Z" for stamp in stamps),
            value=[Manager.MetricSeriesCSV(id=key, value=",".join(map(str, values))) for key, values in series.items()],
        )
    return Manager.EntityMetric(
        entity=spec.entity,
        sampleInfo=[Manager.SampleInfo(timestamp=stamp, interval=period) for stamp in stamps],
        value=[Manager.IntSeries(id=key, value=values) for key, values in series.items()],
    )


def _series(state: State, host: Host, period: int, ages: list[int]) -> Iterator[tuple[str, list[int]]]:
    """Only the host's driver measures a GPU, so one in passthrough has no instance."""
    driven = [gpu for gpu in host.gpus if host.driver and not gpu.passthrough_active]
    samples = [_samples(host, gpu, ages) for gpu in driven]
    level = 4 if period == REAL_TIME else state.statistics_levels.get(period, 1)
    if driven and state.switches.gpu_total_instance and level >= _levels(state)[0]:
        yield "", [GAP if GAP in moment else sum(moment) // len(moment) for moment in zip(*samples)]
    if level >= _levels(state)[1]:
        yield from ((_instance(state, gpu, number), samples[number]) for number, gpu in enumerate(driven))


def _samples(host: Host, gpu: PciDevice, ages: list[int]) -> list[int]:
    """In hundredths of a percent."""
    in_use = any(held.address == gpu.address for vm in host.running_vms for held in vm.devices)
    load = (gpu.load or DEFAULT_LOAD) if in_use else [0]
    hourly = [GAP if percent is None else round(percent * 100) for percent in reversed(load)]
    return [hourly[age // HOUR % len(hourly)] for age in ages]


def _instance(state: State, gpu: PciDevice, number: int) -> str:
    segment, bus, slot = (int(part, 16) for part in gpu.address[:-2].split(":"))
    return {
        "decimal": f"{segment:03}:{bus:03}:{slot:02}{gpu.address[-2:]}",
        "padded_hex": f"{segment:03x}:{bus:03x}:{slot:02x}{gpu.address[-2:]}",
        "address": gpu.address,
        "opaque": f"gpu{number}",
    }[state.switches.gpu_instances]
