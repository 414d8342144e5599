"""NVIDIA's vGPU release branches, and which guest driver runs on which host driver."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple


class Branch(NamedTuple):
    vgpu_release: int
    is_long_term: bool


# Oldest first, and with no vGPU release left out: the rule depends on which branch comes before which.
BRANCHES = {
    450: Branch(11, is_long_term=True),
    460: Branch(12, is_long_term=False),
    470: Branch(13, is_long_term=True),
    510: Branch(14, is_long_term=False),
    525: Branch(15, is_long_term=False),
    535: Branch(16, is_long_term=True),
    550: Branch(17, is_long_term=False),
    570: Branch(18, is_long_term=False),
    580: Branch(19, is_long_term=True),
    595: Branch(20, is_long_term=False),
}


def branch_of(version: str | None) -> int | None:
    """None for a digest, or a tag that does not start with the driver's version."""
    match = re.match(r"([0-9]{3})(?![0-9a-z])", version or "")
    return int(match[1]) if match else None


def guests_of(host: int) -> list[int]:
    """Its own branch, the one before, and under a long-term host the previous long-term one. Newest first."""
    if host not in BRANCHES:
        return [host]
    older = [branch for branch in reversed(BRANCHES) if branch < host]
    long_term = [branch for branch in older if BRANCHES[branch].is_long_term and BRANCHES[host].is_long_term]
    return list(dict.fromkeys([host, *older[:1], *long_term[:1]]))


def supports(host: int, guest: int) -> bool | None:
    """None if the answer depends on a branch that the table lacks. A guest newer than its host never runs."""
    if guest >= host:
        return guest == host
    return guest in guests_of(host) if host in BRANCHES and guest in BRANCHES else None


def steps_before(host: int | None, guest: int, target: int) -> list[tuple[str, int]]:
    """Where `hosts` and `guests` have to go, in this order, until the hosts can go to `target`."""
    if guest > target:
        return _steps_back(host or target, guest, target)
    steps: list[tuple[str, int]] = []
    host = host if host is not None and guest <= host < target else guest
    while supports(target, guest) is False:
        if guest == host:
            host = max(branch for branch in BRANCHES if branch < target and supports(branch, guest))
            steps.append(("hosts", host))
        guest = host
        steps.append(("guests", guest))
    return steps


def _steps_back(host: int, guest: int, target: int) -> list[tuple[str, int]]:
    """A guest can step back only as far as its present hosts support it."""
    if host < target:
        return [("guests", host), *steps_before(host, host, target)]
    if supports(host, target) is not False:
        return [("guests", target)]
    lowest = min(branch for branch in guests_of(host) if branch > target)
    return [*([("guests", lowest)] if guest != lowest else []), ("hosts", lowest), *_steps_back(lowest, lowest, target)]


def named(branch: int) -> str:
    return f"{branch} (vGPU {BRANCHES[branch].vgpu_release})" if branch in BRANCHES else str(branch)


def either(branches: Iterable[int]) -> str:
    *first, last = map(str, branches)
    return f"{', '.join(first)} or {last}" if first else last


def unknown_branch_warnings(branches: Iterable[int | None]) -> list[str]:
    return [
        f"The driver branch {branch} is not in this collection's table, so its compatibility with older guest drivers "
        "is not checked. Check the release notes of your vGPU release."
        for branch in dict.fromkeys(branches)
        if branch is not None and branch not in BRANCHES
    ]
