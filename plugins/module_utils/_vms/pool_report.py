"""What a pool's run returns and warns about."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from .._core.errors import PreconditionFailed
from .._core.text import counted, listing
from .._vcenter.vm import Vm
from .headroom import known_remaining, label
from .pool_moves import START, Act, History, Pool, Situation, count_running, spare, surplus, without_tools


def line(act: Act) -> str:
    return f"{act.vm.name}: {act.action}"


def running_names(now: Situation) -> dict[str, list[str]]:
    return {"running": [vm.name for vm in now.running]}


def result(pool: Pool, now: Situation, history: History) -> dict[str, Any]:
    hosts: dict[str | None, str] = {load.host.moid: load.host.name for load in now.loads}
    latest = {vm.moid: vm for vm in now.members}

    def rows(vms: Iterable[Vm]) -> list[dict[str, Any]]:
        return [{**vm.identity(), "host": hosts.get(latest.get(vm.moid, vm).host)} for vm in vms]

    return {
        "vms_started": rows(act.vm for act in history.acts if act.action == START),
        "vms_stopped": rows(act.vm for act in history.acts if act.action != START),
        "vms_running": rows(now.running),
        "capacity": [
            {
                "profile": subject.profile.name if subject.profile else None,
                "vgpu_profile": subject.vgpu_profile,
                "directpath_device": asdict(subject.device) if subject.device else None,
                "keep_free": pool.request.keep_free if subject == pool.watched else None,
                "remaining": figures.remaining,
                "remaining_at_least": figures.remaining_at_least,
                "source": figures.source,
                "problem": figures.problem,
            }
            for subject, figures in now.figures.items()
        ],
    }


def require_known_headroom(pool: Pool, now: Situation) -> None:
    """An unknown figure is not 0, which would stop the whole pool."""
    if pool.watched is None or pool.request.keep_free is None:
        return
    figures = now.figures[pool.watched]
    if known_remaining(figures) is None:
        raise PreconditionFailed(
            f"keep_free cannot be applied, because the number of free {label(pool.watched)} slots is not known "
            f"({figures.problem}). Limit the pool with max_running instead."
        )


def failed_rows(history: History) -> list[dict[str, Any]]:
    return [{**item.vm.identity(), "reason": item.error.message} for item in history.failed.values()]


def require_served(pool: Pool, now: Situation, history: History) -> None:
    """A VM that would not start or stop fails the task only if the others could not make up for it."""
    too_few = len(now.running) < max(1, pool.request.min_running)
    too_many = surplus(pool, now, history) > 0 or (spare(pool, now) or 0) < 0
    failures = [item for item in history.failed.values() if (too_few if item.action == START else too_many)]
    if failures:
        messages = dict.fromkeys(item.error.message for item in failures)
        raise type(failures[0].error)(" ".join(messages))


def warnings(pool: Pool, now: Situation, history: History) -> list[str]:
    request, running = pool.request, count_running(pool, now, history)
    found = list(dict.fromkeys(item.error.message for item in history.failed.values()))
    has_stopped = any(act.action != START for act in history.acts)
    if has_stopped and (names := [vm.name for vm in without_tools(request, now, history)]):
        found.append(f"VMware Tools is not running in {listing(names)}, so the pool stops its other VMs first.")
    margin = spare(pool, now)
    if pool.watched and margin is not None and margin < 0:
        cause = (
            f"min_running ({request.min_running}) takes precedence"
            if running and request.min_running
            else "no VM of the pool can free more"
        )
        free = counted(known_remaining(now.figures[pool.watched]) or 0, "free slot")
        found.append(f"keep_free ({request.keep_free}) is not met: {label(pool.watched)} has {free}, and {cause}.")
    if request.allow_start and running < request.min_running:
        cause = "no more VMs fit" if len(now.running) < len(now.members) else "the pool has no more VMs"
        found.append(f"With {counted(running, 'VM')} running, min_running ({request.min_running}) is not met: {cause}.")
    if strays := [vm.name for vm in now.running if vm.host not in pool.counted]:
        found.append(
            f"DRS put {listing(strays)} on a host that is not in esxi_hostname. Later tasks with the same "
            "esxi_hostname will not count or stop VMs there. Set cluster instead."
        )
    return found
