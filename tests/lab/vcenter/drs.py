"""What DRS and the Supervisor do with the VMs of a host that goes into maintenance mode."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

from .capacity import NoRoom, host_types
from .catalog import VgpuType
from .model import SUPERVISOR_EXTENSION, Cluster, Host, Vm
from .state import State

_STUN_TIME_OPTIONS_SINCE = (8, 0, 2)
_POWER_OFF_KEY = "maintenance.vm.evacuation.poweroff"
_BANDWIDTHS_GBPS = (10, 25, 40, 100)
# The lab's own figure. With it 80 GB take 128 s at 10 Gbit/s, and 52 s at 25.
_GIGABITS_SENT_PER_GB = 16
HA_RESERVE_PERCENT = 25


class Obstacle(NamedTuple):
    # memory, rule, ha or driver
    kind: str
    text: str


def stun_times(kind: VgpuType) -> dict[int, int]:
    """Seconds by Gbit/s. Only C-series and Q-series types have estimates."""
    if kind.stun_seconds is not None:
        return dict(kind.stun_seconds)
    bandwidths = _BANDWIDTHS_GBPS if kind.series in ("c", "q") else ()
    return {gbps: math.ceil(kind.size_gb * _GIGABITS_SENT_PER_GB / gbps) for gbps in bandwidths}


def level(cluster: Cluster, vm: Vm) -> str | None:
    """None if DRS leaves this VM alone."""
    chosen = vm.drs if cluster.drs and cluster.drs_overrides and vm.drs else cluster.drs
    return None if chosen == "disabled" else chosen


def destinations(cluster: Cluster) -> list[Host]:
    reserved = (cluster.ha or {}).get("failover_hosts", ())
    return [host for host in cluster.hosts if host.available and host.name not in reserved]


def reserved_mb(hosts: list[Host]) -> int:
    return sum(vm.reserved_mb for host in hosts for vm in host.running_vms)


def obstacle(state: State, vm: Vm, host: Host, staying: list[Host]) -> Obstacle | None:
    """What, other than its devices, keeps DRS from moving a VM to one of the hosts that stay in service."""
    cluster, ha = host.cluster, host.cluster.ha
    if vm.reserved_mb and reserved_mb([host]) + vm.reserved_mb > host.memory_mb:
        return Obstacle("memory", f"{host.name} does not have sufficient memory resources to satisfy the reservation.")
    for rule in cluster.drs_rules:
        keeps_apart = rule.get("enabled", True) and not rule.get("together") and vm.name in rule["vms"]
        if keeps_apart and "hosts" not in rule and any(other.name in rule["vms"] for other in host.running_vms):
            return Obstacle("rule", f"This operation would violate the anti-affinity rule {rule['name']}.")
    if vm.reserved_mb and ha is not None and ha.get("admission_control", True) and not ha.get("failover_hosts"):
        reserve = HA_RESERVE_PERCENT if ha.get("memory_percent") is None else ha["memory_percent"]
        usable = sum(it.memory_mb for it in staying) * (100 - reserve) // 100
        if reserved_mb(staying) + vm.reserved_mb > usable:
            return Obstacle("ha", "Insufficient resources to satisfy configured failover level for vSphere HA.")
    if vm.vgpus and not state.switches.vgpu_moves_to_older_driver and _release(host) < _release(vm.host):
        return Obstacle("driver", f"{host.name} has an older vGPU driver.")
    return None


def _release(host: Host) -> list[int]:
    return [int(part) for part in (host.driver or "0").partition("-")[0].split(".")]


def clear_host(state: State, host: Host, move_stopped_vms: bool) -> None:
    others = [it for it in destinations(host.cluster) if it is not host]
    for vm in list(host.vms):
        if vm.running and vm.managed_by == SUPERVISOR_EXTENSION and _is_powered_off_for_maintenance(vm):
            state.power_off(vm)
            vm.stopped_for_maintenance = True
        elif vm.running and moves(state, host.cluster, vm):
            allowed = [it for it in others if not obstacle(state, vm, it, others)]
            with suppress(NoRoom):
                state.place(vm, sorted(allowed, key=lambda it: len(it.running_vms)))
                state.record("vm_moved", vm)
        elif not vm.running and move_stopped_vms and host.cluster.drs and others:
            state.move_vm(vm, others[0])


def restart_supervisor_vms(state: State, cluster: Cluster) -> None:
    for host in cluster.hosts:
        for vm in [vm for vm in host.vms if vm.stopped_for_maintenance and not vm.running]:
            with suppress(NoRoom):
                state.power_on(vm, sorted(cluster.hosts, key=lambda it, own=host: it is not own))


def moves(state: State, cluster: Cluster, vm: Vm) -> bool:
    if level(cluster, vm) != "fullyAutomated" or any(device.kind != "vgpu" for device in vm.devices):
        return False
    return not vm.devices or (state.hot_migration and _opted_in(state, cluster) and _stun_is_tolerated(state, vm))


def _is_powered_off_for_maintenance(vm: Vm) -> bool:
    return vm.extra_config.get(_POWER_OFF_KEY, "").lower() == "true"


def _stun_is_tolerated(state: State, vm: Vm) -> bool:
    host = vm.host
    types = {kind.name: kind for kind in host_types(host)}
    seconds = sum(stun_times(types[name]).get(host.vmotion_gbps, 0) for name in vm.vgpus if name in types)
    tolerated = int(host.cluster.drs_options.get("VmDevicesStunTimeTolerated", 100))
    return state.release < _STUN_TIME_OPTIONS_SINCE or seconds <= tolerated


def _opted_in(state: State, cluster: Cluster) -> bool:
    old = cluster.drs_options.get("VgpuMMAutomationTimeoutSecs") == "-1"
    if state.release < _STUN_TIME_OPTIONS_SINCE:
        return old
    return cluster.drs_options.get("PassthroughDrsAutomation") == "1" or (old and state.switches.old_drs_opt_in_works)
