"""What DRS and the Supervisor do with the VMs of a host that goes into maintenance mode."""

from __future__ import annotations

from contextlib import suppress

from .capacity import NoRoom
from .model import SUPERVISOR_EXTENSION, Cluster, Host, Vm
from .state import State

_STUN_TIME_OPTIONS_SINCE = (8, 0, 2)


def level(cluster: Cluster, vm: Vm) -> str | None:
    """None if DRS leaves this VM alone."""
    chosen = vm.drs if cluster.drs and cluster.drs_overrides and vm.drs else cluster.drs
    return None if chosen == "disabled" else chosen


def clear_host(state: State, host: Host, move_stopped_vms: bool) -> None:
    others = [other for other in host.cluster.hosts if other is not host and other.available]
    for vm in list(host.vms):
        if vm.running and _moves(state, host.cluster, vm):
            with suppress(NoRoom):
                state.place(vm, sorted(others, key=lambda it: len(it.running_vms)))
                state.record("vm_moved", vm)
        elif not vm.running and move_stopped_vms and host.cluster.drs and others:
            state.move_vm(vm, others[0])
    for vm in host.running_vms:
        if vm.managed_by == SUPERVISOR_EXTENSION and vm.devices and state.switches.supervisor_stops_vms:
            state.power_off(vm)
            vm.stopped_for_maintenance = True


def restart_supervisor_vms(state: State, cluster: Cluster) -> None:
    for host in cluster.hosts:
        for vm in [vm for vm in host.vms if vm.stopped_for_maintenance and not vm.running]:
            with suppress(NoRoom):
                state.power_on(vm, sorted(cluster.hosts, key=lambda it, own=host: it is not own))


def _moves(state: State, cluster: Cluster, vm: Vm) -> bool:
    if level(cluster, vm) != "fullyAutomated" or any(device.kind != "vgpu" for device in vm.devices):
        return False
    return not vm.devices or (state.hot_migration and _opted_in(state, cluster))


def _opted_in(state: State, cluster: Cluster) -> bool:
    old = cluster.drs_options.get("VgpuMMAutomationTimeoutSecs") == "-1"
    if state.release < _STUN_TIME_OPTIONS_SINCE:
        return old
    return cluster.drs_options.get("PassthroughDrsAutomation") == "1" or (old and state.switches.old_drs_opt_in_works)
