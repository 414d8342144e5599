"""The tables of a comparison. A target whose runs were left out has no row."""

from __future__ import annotations

from collections.abc import Iterator

from .cases import CASES, LARGE, MOST_MEGABYTES, MOST_TIMES_BARE, SMALL, TARGET_LATENCY_MS
from .comparison import BARE, FLOOR, OURS, PEER, Key, Results, median
from .measuring import Run
from .tables import table, verdict

MEGABYTE = 1_000_000
Row = list[object]


def figures(results: Results) -> dict[str, str]:
    peers = ["Work", "Hosts", "Peer's requests", "Ours", "Target", "Peer's time", "Ours", "Faster", "Target"]
    clients = ["Work", "Hosts", "Latency", "Client", "Requests", "Bytes", "Time", "Client's CPU", "Lab's CPU", "Memory"]
    return {
        "peers": table(peers, _against_peers(results)),
        "bare": table(["Work", "Hosts", "Bare module", "Ours", "Ratio", "Target"], _against_bare(results)),
        "growth": table(["Work", "Time", "Memory", "Target", "Peak memory", "Target"], _growth(results)),
        "runs": table([*clients, "Runs"], _every_measurement(results)),
    }


def _pairs(results: Results, other: str) -> Iterator[tuple[Key, list[Run], list[Run] | None]]:
    for key, ours in results.items():
        if (key.client, key.latency_ms) == (OURS, TARGET_LATENCY_MS):
            yield key, ours, results.get(key._replace(client=other))


def _against_peers(results: Results) -> Iterator[Row]:
    for key, ours, peer in _pairs(results, PEER):
        case = CASES[key.case]
        if key.hosts not in case.most_requests:
            continue
        requests, most, least = _requests(ours), case.most_requests[key.hosts], case.times_faster[key.hosts]
        counts = [_requests(peer) if peer else "not run", requests, verdict(requests <= most, str(most))]
        if peer:
            ratio = median(peer) / median(ours)
            times = [_time(peer), _time(ours), f"{ratio:.1f}x", verdict(ratio >= least, f"{least:g}x")]
        else:
            times = ["not run", _time(ours), "", ""]
        yield [case.title, key.hosts, *counts, *times]


def _against_bare(results: Results) -> Iterator[Row]:
    for key, ours, bare in _pairs(results, BARE):
        if bare:
            ratio = median(ours) / median(bare)
            target = verdict(ratio <= MOST_TIMES_BARE, f"{MOST_TIMES_BARE:g}x")
            yield [CASES[key.case].title, key.hosts, _time(bare), _time(ours), f"{ratio:.2f}x", target]


def _growth(results: Results) -> Iterator[Row]:
    for key, large in results.items():
        small = results.get(key._replace(hosts=SMALL))
        if small and key == Key(key.case, LARGE, TARGET_LATENCY_MS, OURS):
            time, memory = median(large) / median(small), _megabytes(large) / _megabytes(small)
            yield [
                CASES[key.case].title,
                f"{time:.1f}x",
                f"{memory:.1f}x",
                verdict(max(time, memory) <= LARGE / SMALL, f"{LARGE / SMALL:g}x"),
                f"{_megabytes(large):.0f} MB",
                verdict(_megabytes(large) < MOST_MEGABYTES, f"{MOST_MEGABYTES} MB"),
            ]


def _every_measurement(results: Results) -> Iterator[Row]:
    order = [FLOOR, *CASES]
    for key in sorted(results, key=lambda key: (order.index(key.case), *key[1:])):
        runs = results[key]
        yield [
            "Log in and out" if key.case == FLOOR else CASES[key.case].title,
            key.hosts or "",
            f"{key.latency_ms} ms",
            key.client,
            _requests(runs),
            f"{median(runs, 'body_bytes') / MEGABYTE:.2f} MB",
            *(_time(runs, field) for field in ("seconds", "cpu_seconds", "lab_cpu_seconds")),
            f"{_megabytes(runs):.0f} MB",
            len(runs),
        ]


def _requests(runs: list[Run]) -> int:
    return max(run.requests for run in runs)


def _megabytes(runs: list[Run]) -> float:
    return max(run.peak_bytes for run in runs) / MEGABYTE


def _time(runs: list[Run], field: str = "seconds") -> str:
    return f"{median(runs, field):.2f} s"
