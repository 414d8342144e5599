"""vCenter's samples of GPU utilisation: how long it keeps them, and which GPU each series belongs to."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._core.text import counted
from .._vcenter.host import Host

HOUR = 3600
TOTAL = ""
INSTANCE = re.compile(r"([0-9a-f]+):([0-9a-f]+):([0-9a-f]+)\.([0-7])")


class Interval(NamedTuple):
    """One sample stands for `period` seconds, and is kept for `length`."""

    name: str
    period: int
    length: int
    level: int


REAL_TIME = Interval("Real time", 20, HOUR, 4)


class Series(NamedTuple):
    """`samples` has (seconds before the newest sample, percent) for the last `span` seconds, without the gaps."""

    period: int
    span: int
    samples: Sequence[tuple[int, float]]

    @property
    def seconds(self) -> int:
        return self.period * len(self.samples)


@dataclass(frozen=True)
class Readings:
    """A host's series by instance: those of the last hour, and those that vCenter has kept for longer."""

    recent: Mapping[str, Series] = field(default_factory=dict)
    history: Mapping[str, Series] = field(default_factory=dict)
    problem: str | None = None


@dataclass(frozen=True)
class Statistics:
    """`gpu_level` keeps the history of each GPU, and `total_level` that of a host's GPUs together."""

    counter_id: int
    total_level: int
    gpu_level: int
    intervals: Sequence[Interval]

    def interval_for(self, host: Host, seconds: int) -> Interval:
        is_alone = len(measured_addresses(host)) == 1
        return self._best(min(self.total_level, self.gpu_level) if is_alone else self.gpu_level, seconds)

    def shortfall(self, seconds: int) -> str | None:
        """What the statistics levels do not keep of the last `seconds`."""
        kept = self._best(self.gpu_level, seconds).length
        if kept >= seconds:
            return None
        longer = [item for item in self.intervals if item.length > kept]
        cause = (
            f"For a longer history, raise the statistics level of the interval '{longer[0].name}' from "
            f"{longer[0].level} to {self.gpu_level}."
            if longer
            else "No longer statistics interval is enabled."
        )
        exception = ", except on hosts with a single GPU" * (self._best(self.total_level, seconds).length > kept)
        return f"vCenter keeps a GPU's load for only {counted(kept // HOUR, 'hour')}{exception}. {cause}"

    def _best(self, level: int, seconds: int) -> Interval:
        """The finest that reaches back far enough, or else the one that reaches furthest."""
        keeping = [REAL_TIME, *(item for item in self.intervals if item.level >= level)]
        return next((item for item in keeping if item.length >= seconds), keeping[-1])


def measured_addresses(host: Host) -> list[str]:
    """The counters come from the host's driver, which does not see a GPU in passthrough."""
    return [gpu.address for gpu in host.gpus if not gpu.active.enabled]


def by_address(series: Mapping[str, Series], addresses: Collection[str]) -> dict[str, Series]:
    """Nothing, where the instances' names leave any doubt about their GPUs."""
    gpus = {instance: item for instance, item in series.items() if instance != TOTAL}
    if len(addresses) == 1 and len(gpus) <= 1:
        return dict(zip(addresses, (gpus or series).values()))
    # No source says whether an instance such as 000:003:00.0 is decimal or hexadecimal.
    readings = {tuple(_address(instance, base) for instance in gpus) for base in (10, 16)}
    fitting = [reading for reading in readings if set(reading) <= set(addresses)]
    return dict(zip(fitting[0], gpus.values())) if len(fitting) == 1 else {}


def _address(instance: str, base: int) -> str:
    match = INSTANCE.fullmatch(instance.lower())
    if match is None or (base == 10 and not "".join(match.groups()).isdecimal()):
        return ""
    segment, bus, slot, function = (int(part, base) for part in match.groups())
    return f"{segment:04x}:{bus:02x}:{slot:02x}.{function}"
