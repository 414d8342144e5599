"""Runs our modules, their peers and the bare module against the same labs."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .cases import CASES, SMALL, bare
from .fleets import GPUS, vgpu_fleet
from .measuring import Client, LabProcess, Run, progress

OURS, PEER, BARE, FLOOR = "ours", "peer", "bare", "floor"
ENOUGH_SECONDS = 8
SLOW_PEERS_AT_ONCE = 4


class Key(NamedTuple):
    case: str
    hosts: int
    latency_ms: int
    client: str


Results = dict[Key, list[Run]]


@dataclass(frozen=True)
class Settings:
    cases: Sequence[str]
    hosts: Sequence[int]
    latencies_ms: Sequence[int]
    runs: int
    peers: Path | None
    slow_peers: bool


def median(runs: Sequence[Run], field: str = "seconds") -> float:
    return float(statistics.median(getattr(run, field) for run in runs))


def compare(settings: Settings) -> Results:
    results: Results = {}

    def measure(lab: LabProcess, must_do: dict[str, int], client: Client, keys: Sequence[Key]) -> None:
        for key in keys:
            runs = results[key] = []
            while len(runs) < settings.runs and sum(run.seconds for run in runs) < ENOUGH_SECONDS:
                runs.append(lab.run(client, key.latency_ms, must_do))
            progress(f"{key.case}, {key.hosts} hosts, {key.latency_ms} ms, {key.client}: {median(runs):.2f} s")

    def keys(case: str, hosts: int, client: str) -> list[Key]:
        return [Key(case, hosts, latency, client) for latency in settings.latencies_ms]

    with closing(LabProcess(vgpu_fleet(1))) as lab:
        untouched = {"shared_direct": GPUS}
        # Unmeasured, so that no client pays for compiling Python files or reading them from disk.
        first = CASES["graphics"]
        for client in filter(None, (first.ours, first.peer and settings.peers and first.peer(settings.peers))):
            lab.run(client, 0, untouched)
        measure(lab, untouched, bare(0), keys(FLOOR, 0, BARE))

    with ExitStack() as labs:
        slow, longest = [], max(settings.latencies_ms)
        for name, hosts in ((name, hosts) for name in settings.cases for hosts in settings.hosts):
            case = CASES[name]
            if case.largest_only and hosts != max(settings.hosts):
                continue
            lab = labs.enter_context(closing(LabProcess(case.fleet(hosts))))
            run = partial(measure, lab, case.must_do(hosts))
            run(case.ours, keys(name, hosts, OURS))
            if case.against_bare:
                run(bare(hosts), [Key(name, hosts, longest, BARE)])
            if case.peer and settings.peers and (hosts <= SMALL or settings.slow_peers):
                peer = case.peer(settings.peers)
                if hosts > SMALL:
                    slow.append(partial(run, peer, [Key(name, hosts, longest, PEER)]))
                else:
                    run(peer, keys(name, hosts, PEER))
        # With latency they mostly wait, so they hardly get in each other's way.
        with ThreadPoolExecutor(SLOW_PEERS_AT_ONCE if longest else 1) as pool:
            for future in [pool.submit(work) for work in slow]:
                future.result()
    return results
