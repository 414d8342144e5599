"""Fails each request of a module in turn, and judges the outcome by the lab.

A rig stands for one module run on one kind of lab:

    reset()               puts the lab back to where the run starts
    run()                 gives the module's result
    sent()                the requests since reset(), as Points
    inject(point, fault)  arms a fault
    state()               what users would see, once all that is under way has ended
    recover()             ends the fault, and gives what the run left behind that it should not have

By default a fixed sample runs. GPUOPS_FAULTS=all runs every trial, and GPUOPS_FAULTS=<n> takes the n-th other sample.
GPUOPS_FAULTS=<k>/<n> runs the k-th of n parts of all trials, so that processes can share a long sweep.
GPUOPS_FAULTS=~<pattern> runs the trials whose title the pattern matches.
"""

from __future__ import annotations

import os
import random
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

RESET, BUSY, EXPIRED, LOST, DENIED, OUTAGE = FAULTS = ("reset", "busy", "expired", "lost", "denied", "outage")
# The `error_code` that each fault may end in. With None, the run has to overcome it.
OVERCOME = {**dict.fromkeys(FAULTS), DENIED: "permission", OUTAGE: "connection"}
# As many requests in a row as a module tries one read.
OUTAGE_REQUESTS = 3
IN_DOUBT = "may have been carried out"
# What a second plan may have to do about the first.
TIDYING = re.compile("clear the journal|recover from an interrupted Helm run|retry after a failed Helm run")
SETTING = os.environ.get("GPUOPS_FAULTS", "0")


@dataclass(frozen=True)
class Point:
    """`nth` counts the requests of that `call` from 1. Points of one `kind` between two writes are polls."""

    call: str
    nth: int
    write: bool
    kind: object
    faults: Mapping[str, str | None]

    def __str__(self):
        return f"{self.call} #{self.nth}"


def numbered(requests):
    """Points from tuples of their fields, less `nth`."""
    seen = Counter()
    for call, *rest in requests:
        seen[call] += 1
        yield Point(call, seen[call], *rest)


def trials(points):
    """Of a poll that repeats between two writes, only the first two rounds."""
    rounds = Counter()
    for point in points:
        if point.write:
            rounds.clear()
        rounds[point.call, point.kind] += 1
        if rounds[point.call, point.kind] <= 2:
            yield from ((point, fault) for fault in point.faults)


def sample(every, size):
    """Half of it goes to writes, where most can go wrong."""
    if SETTING == "all":
        return every
    if SETTING.startswith("~"):
        return [(point, fault) for point, fault in every if re.search(SETTING[1:], f"{fault} at {point}")]
    if "/" in SETTING:
        number, count = map(int, SETTING.split("/"))
        return every[number - 1 :: count]
    chosen = []
    for of_writes in (True, False):
        part = [trial for trial in every if trial[0].write == of_writes]
        random.Random(0).shuffle(part)
        share = min(len(part), size // 2 if of_writes else size - len(chosen))
        chosen += [part[(int(SETTING) * share + number) % len(part)] for number in range(share)]
    return chosen


def one_in(stride, every):
    """The sample of a sweep that has no rig."""
    return every[int(SETTING) % stride :: stride] if SETTING.isdecimal() else every


def sweep(rig, size, at_every_read=()):
    """`at_every_read` are faults for a rig that can `fail_each_read_once`."""
    rig.reset()
    before = rig.state()
    undisturbed = rig.run()
    assert not undisturbed.get("failed"), undisturbed["msg"]
    points, after = list(rig.sent()), rig.state()
    assert undisturbed["changed"] == (before != after)
    assert rig.recover() == []

    every = list(trials(points))
    chosen, problems = sample(every, size), []
    assert chosen
    runs = [(f"{fault} at {point}", partial(rig.inject, point, fault), point.faults[fault]) for point, fault in chosen]
    runs += [(f"{fault} at every read", partial(rig.fail_each_read_once, fault), None) for fault in at_every_read]
    for title, arm, error_code in runs:
        rig.reset()
        arm()
        try:
            found = [f"{title}: {problem}" for problem in _problems(rig, error_code, undisturbed, before, after)]
        except Exception as error:
            raise AssertionError(f"{title}: a traceback") from error
        print(*(f"WRONG {problem}" for problem in found) if found else [f"ok {title}"], sep="\n", flush=True)
        problems += found
    print(f"{len(points)} requests, {len(chosen)} of {len(every)} trials")
    assert not problems, "\n".join(["", *problems])


def _problems(rig, error_code, undisturbed, before, after):
    result = rig.run()
    state = rig.state()
    yield from rig.recover()
    if not result.get("failed"):
        if state != after:
            yield f"success, but {difference(state, after)}"
        lines = sorted(line for line in result["changes"] if not TIDYING.search(line))
        if (result["changed"], lines) != (undisturbed["changed"], sorted(undisturbed["changes"])):
            yield f"success, but it reports {result['changed']}, {result['changes']}"
        return

    said = f"{result['error_code']}: {result['msg']}"
    if result["error_code"] != error_code:
        yield said
    if result["changed"] != (state != before) and not (result["changed"] and IN_DOUBT in result["msg"]):
        yield f"changed is {result['changed']}, but {difference(state, before) or 'nothing changed'} ({said})"
    if result["changes"] and state == before:
        yield f"nothing changed, but it reports {result['changes']}"
    again = rig.run()
    if again.get("failed"):
        yield f"the rerun fails: {again['msg']} ({said})"
    elif rig.state() != after:
        yield f"after the rerun {difference(rig.state(), after)} ({said})"


def difference(found, expected, path=""):
    if isinstance(found, dict) and isinstance(expected, dict):
        parts = (difference(found.get(key), expected.get(key), f"{path}/{key}") for key in {**found, **expected})
        return "; ".join(filter(None, parts))
    return "" if found == expected else f"{path} is {found!r:.150}, not {expected!r:.150}"
