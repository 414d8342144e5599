"""Maintenance mode and reboots."""

from __future__ import annotations

from typing import Any

from .. import progress
from .host_config import reachable
from .objects import Call, invalid_argument, invalid_state, not_supported
from .tasks import start_task

_VSAN_ACTIONS = ("ensureObjectAccessibility", "evacuateAllData", "noAction")


def enter_maintenance(call: Call, timeout: int, move_stopped_vms: bool | None, spec: Any) -> Any:
    host = reachable(call.this.value)
    if host.in_maintenance or call.state.entering_maintenance(host):
        raise invalid_state()
    action = spec.vsanMode.objectAction if spec and spec.vsanMode else _VSAN_ACTIONS[0]
    if action not in _VSAN_ACTIONS:
        raise invalid_argument("maintenanceSpec.vsanMode.objectAction")
    host.vsan_mode = action
    if host.cluster.vsan.resync_polls != 0:
        host.cluster.vsan.hosts_entered_during_resync.append(host.name)
    progress.log_event(call.state, host, "EnteringMaintenanceModeEvent")
    return start_task(
        call, lambda: progress.enter_maintenance(call.state, host, bool(move_stopped_vms)), timeout, cancelable=True
    )


def exit_maintenance(call: Call, timeout: int) -> Any:
    host = reachable(call.this.value)
    if not host.in_maintenance:
        raise invalid_state()
    return start_task(call, lambda: progress.leave_maintenance(call.state, host), timeout)


def reboot(call: Call, force: bool) -> Any:
    host = reachable(call.this.value)
    if not host.reboot_supported:
        raise not_supported()
    if not (force or host.in_maintenance):
        raise invalid_state()
    progress.start_reboot(call.state, host)
    return start_task(call, lambda: True)
