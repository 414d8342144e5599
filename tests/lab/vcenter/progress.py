"""Tasks, maintenance, reboots and guest shutdowns. They move on when polled, not with time."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from pyVmomi import vim, vmodl

from . import devices, drs
from .model import Entity, Host, Logged, Task, Vm
from .state import State

# Boot times of a real host are minutes apart, however quickly a test reboots it twice.
SHORTEST_UPTIME = timedelta(minutes=10)
MOST_POLLS_TO_SETTLE = 100


def poll(state: State, things: Iterable[Any]) -> None:
    """One request has looked at these hosts, VMs and tasks."""
    seen = dict.fromkeys(things)
    for task in list(state.tasks.values()):
        if task.state == "running" and (task in seen or task.entity in seen):
            advance_task(state, task)
    for job in state.jobs.values():
        if job.status == "RUNNING" and (job in seen or (job.cluster and any(it in seen for it in job.cluster.hosts))):
            next(job.steps, None)
    for thing in seen:
        if isinstance(thing, Host):
            advance_reboot(state, thing)
        elif isinstance(thing, Vm):
            thing.tools_polls_left = max(0, thing.tools_polls_left - 1)
            _advance_shutdown(state, thing)


def settle(state: State) -> None:
    _finish_work(state)
    for host in state.hosts:
        host.stale_polls_left = 0


def _finish_work(state: State) -> None:
    for _round in range(MOST_POLLS_TO_SETTLE * (1 + len(state.jobs))):
        busy: list[Any] = [task for task in state.tasks.values() if task.state == "running"]
        busy += [job for job in state.jobs.values() if job.status == "RUNNING"]
        busy += [host for host in state.hosts if host.reboot_polls is not None or host.config_polls_left]
        busy += [vm for vm in state.vms if vm.shutdown_polls_left is not None or vm.tools_polls_left]
        if not busy:
            return
        poll(state, busy)


def advance_task(state: State, task: Task) -> None:
    if task.polls_left > 0:
        task.polls_left -= 1
        return
    try:
        outcome = task.work()
        if outcome:
            task.result = None if outcome is True else outcome
            finish_task(state, task)
        elif task.deadline and state.clock.now() >= task.deadline:
            raise vim.fault.Timedout(msg="Operation timed out.")
    except vmodl.MethodFault as fault:
        finish_task(state, task, fault)


def finish_task(state: State, task: Task, error: Any = None) -> None:
    task.state = "success" if error is None else "error"
    task.error, task.complete_time = error, state.clock.now()
    if error is not None and task.method == "EnterMaintenanceMode_Task":
        drs.restart_supervisor_vms(state, task.entity.cluster)


def log_event(state: State, entity: Entity, kind: str) -> None:
    entity.history.append(Logged(kind))
    date_history(state, entity)


def date_history(state: State, entity: Entity) -> None:
    for event in entity.history:
        if event.time is None:
            event.key, event.time = state.serial(), state.clock.now()


def enter_maintenance(state: State, host: Host, move_stopped_vms: bool) -> bool:
    """Let DRS move what it can. The host is in once nothing runs on it."""
    for vm in host.running_vms:
        _advance_shutdown(state, vm)
    drs.clear_host(state, host, move_stopped_vms)
    if host.running_vms or host.maintenance_stalls:
        return False
    host.in_maintenance = True
    state.record("entered_maintenance", host)
    return True


def leave_maintenance(state: State, host: Host) -> bool:
    if host.in_maintenance:
        host.in_maintenance = False
        state.record("left_maintenance", host)
        date_history(state, host)
        vsan = host.cluster.vsan
        if vsan.resync_polls is not None:
            vsan.resync_polls += vsan.resync_after_maintenance
        drs.restart_supervisor_vms(state, host.cluster)
    return True


def start_reboot(state: State, host: Host) -> None:
    for vm in host.running_vms:
        state.power_off(vm)
    host.reboots += 1
    host.reboot_polls = 0
    if host.boot_time:
        host.boot_time += timedelta(seconds=state.switches.boot_time_drift_seconds)
    state.record("went_down", host)


def advance_reboot(state: State, host: Host) -> None:
    if host.reboot_polls is None:
        host.config_polls_left = max(0, host.config_polls_left - 1)
        return
    switches = state.switches
    host.reboot_polls += 1
    if host.reboot_polls <= switches.reboot_stale_polls:
        return
    if host.reboot_polls <= switches.reboot_stale_polls + switches.reboot_down_polls or not host.returns_from_reboot:
        host.connection_state = "notResponding"
        return
    now = state.clock.now()
    host.boot_time = max(now, host.boot_time + SHORTEST_UPTIME) if host.boot_time else now
    host.reboot_polls, host.connection_state, host.reboot_required = None, "connected", False
    host.config_polls_left = switches.reboot_no_config_polls
    devices.load_software(host, switches.first_driver_resets_graphics)
    devices.boot(host)
    for gpu in () if switches.mig_survives_reboot else host.gpus:
        gpu.mig = False
    state.record("came_back", host)
    if not switches.maintenance_survives_reboot:
        leave_maintenance(state, host)


def _advance_shutdown(state: State, vm: Vm) -> None:
    if vm.shutdown_polls_left == 0:
        state.power_off(vm)
    elif vm.shutdown_polls_left is not None:
        vm.shutdown_polls_left -= 1
