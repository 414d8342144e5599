"""Whether DRS tolerates the time for which a vMotion would freeze a vGPU VM."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .._core.text import folded, listing
from .._vcenter.vm import Vm

# Pairs of a bandwidth in Mbit/s and the seconds that go with it, slowest first.
Estimates = Sequence[tuple[int, int]]


class Stun(NamedTuple):
    """`needs` is the limit that DRS would have to tolerate, for a VM that is certainly over it."""

    text: str
    needs: int | None = None


def judge_stun(vm: Vm, estimates: Mapping[str, Estimates], bandwidth: int | None, limit: int) -> Stun | None:
    """None if it is tolerated. `estimates` are by folded profile name, and the times of a VM's vGPUs add up."""
    if lacking := listing(dict.fromkeys(name for name in vm.vgpus if not estimates.get(folded(name)))):
        return Stun(
            f"the host gives no stun time for {lacking}, and DRS moves {vm.name} only if its stun time is at most "
            f"{limit} s"
        )
    least, most = (sum(times) for times in zip(*(_bounds(estimates[folded(name)], bandwidth) for name in vm.vgpus)))
    if most <= limit:
        return None
    speed = f"at {bandwidth / 1000:g} Gbit/s" if bandwidth else "on a slow vMotion network"
    if least <= limit:
        return Stun(f"a vMotion may stun {vm.name} for up to {most} s {speed}, and DRS tolerates {limit} s")
    return Stun(f"a vMotion would stun it for {most} s {speed}, and DRS tolerates {limit} s", most + 1)


def _bounds(estimates: Estimates, bandwidth: int | None) -> tuple[int, int]:
    """The estimates on either side of the bandwidth. Beyond them, the time is in proportion."""
    if bandwidth is None:
        return estimates[-1][1], estimates[0][1]
    faster = [seconds for speed, seconds in estimates if speed >= bandwidth]
    slower = [seconds for speed, seconds in estimates if speed <= bandwidth]
    speed, seconds = estimates[-1] if slower else estimates[0]
    in_proportion = seconds * speed // bandwidth
    return faster[0] if faster else in_proportion, slower[-1] if slower else in_proportion
