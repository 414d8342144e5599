"""ClusterEnterMaintenanceMode: which of some hosts DRS could evacuate together. It changes nothing."""

from __future__ import annotations

from copy import copy
from typing import Any

from pyVmomi import vim

from .. import capacity, drs
from ..capacity import NoRoom
from ..model import Host, Vm
from .objects import Call, invalid_argument, reference


def simulate(call: Call, references: list[Any], _options: list[Any], _info: Any = None) -> Any:
    cluster, asked = call.this.value, [call.resolve(it).value for it in references]
    if not asked or any(host not in cluster.hosts for host in asked):
        raise invalid_argument("host")
    others = [_twin(host) for host in drs.destinations(cluster) if host not in asked]
    result, faults = vim.cluster.EnterMaintenanceResult(), []
    for host in asked:
        refusals = {vm: found for vm in host.running_vms if (found := _move(call, vm, others))}
        faults += [vim.cluster.DrsFaults.FaultsByVm(vm=reference(vm), fault=found) for vm, found in refusals.items()]
        if not refusals:
            result.recommendations.append(_recommendation(call, host))
    if faults:
        result.fault = vim.cluster.DrsFaults(reason="hostMaint", faultsByVm=faults)
    return result


def _twin(host: Host) -> Host:
    twin = copy(host)
    twin.vms = list(host.vms)
    return twin


def _move(call: Call, vm: Vm, hosts: list[Host]) -> list[Any]:
    """The faults, if no host takes it."""
    if not drs.moves(call.state, vm.host.cluster, vm):
        return [vim.fault.MigrationFault(msg="The virtual machine cannot be migrated.")]
    reasons = []
    for host in sorted(hosts, key=lambda it: len(it.running_vms)):
        try:
            if obstacle := drs.obstacle(call.state, vm, host, hosts):
                reasons.append(_fault(obstacle, vm, host))
                continue
            guest = copy(vm)
            guest.devices = capacity.assign(host, vm.devices)
        except NoRoom as error:
            reasons.append(vim.fault.InsufficientGraphicsResourcesFault(msg=str(error)))
        else:
            host.vms.append(guest)
            return []
    nowhere = vim.fault.NoCompatibleHost(host=[reference(it) for it in hosts], error=reasons, msg="No host is left.")
    return [nowhere] if call.state.switches.drs_simulation_wraps_faults or not reasons else reasons


def _fault(obstacle: drs.Obstacle, vm: Vm, host: Host) -> Any:
    faults, text = vim.fault, obstacle.text
    if obstacle.kind == "memory":
        unreserved = max(0, host.memory_mb - drs.reserved_mb([host]))
        return faults.InsufficientMemoryResourcesFault(
            unreserved=unreserved << 20, requested=vm.reserved_mb << 20, msg=text
        )
    if obstacle.kind == "rule":
        return faults.RuleViolation(
            host=reference(host), rule=vim.cluster.AntiAffinityRuleSpec(vm=[reference(vm)]), msg=text
        )
    return (faults.InsufficientFailoverResourcesFault if obstacle.kind == "ha" else faults.MigrationFault)(msg=text)


def _recommendation(call: Call, host: Host) -> Any:
    return vim.cluster.Recommendation(
        key=host.moid,
        type="V1",
        time=call.state.clock.now(),
        rating=5,
        reason="hostMaint",
        reasonText="Host is entering maintenance mode",
        action=[vim.cluster.Action(type="HostMaintenanceV1", target=reference(host))],
        target=reference(host.cluster),
    )
