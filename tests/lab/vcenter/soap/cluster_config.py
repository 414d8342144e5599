"""A cluster's DRS settings, read and changed."""

from __future__ import annotations

from typing import Any

from pyVmomi import vim

from ..model import Cluster, Vm
from .objects import Call, invalid_argument, not_supported, reference
from .tasks import start_task

_LEVELS = ("fullyAutomated", "partiallyAutomated", "manual")


def configuration(kind: Any, cluster: Cluster) -> Any:
    drs = vim.cluster.DrsConfigInfo(
        enabled=cluster.drs is not None,
        enableVmBehaviorOverrides=cluster.drs_overrides,
        defaultVmBehavior=cluster.drs or cluster.dormant_drs,
        vmotionRate=cluster.vmotion_rate,
        option=[vim.option.OptionValue(key=key, value=value) for key, value in cluster.drs_options.items()],
    )
    overrides = [
        vim.cluster.DrsVmConfigInfo(
            key=reference(vm),
            enabled=vm.drs in _LEVELS,
            behavior=vm.drs if vm.drs in _LEVELS else drs.defaultVmBehavior,
        )
        for vm in _vms(cluster)
        if vm.drs
    ]
    rules = [
        (vim.cluster.AffinityRuleSpec if rule.get("together") else vim.cluster.AntiAffinityRuleSpec)(
            name=rule["name"],
            enabled=rule.get("enabled", True),
            vm=[reference(vm) for vm in _vms(cluster) if vm.name in rule["vms"]],
        )
        for rule in cluster.drs_rules
        if "hosts" not in rule
    ]
    groups = []
    for rule in (rule for rule in cluster.drs_rules if "hosts" in rule):
        vms = [reference(vm) for vm in _vms(cluster) if vm.name in rule["vms"]]
        hosts = [reference(host) for host in cluster.hosts if host.name in rule["hosts"]]
        vm_group, host_group = f"{rule['name']} VMs", f"{rule['name']} hosts"
        groups += [vim.cluster.VmGroup(name=vm_group, vm=vms), vim.cluster.HostGroup(name=host_group, host=hosts)]
        side = {"affineHostGroupName" if rule.get("together") else "antiAffineHostGroupName": host_group}
        enabled = rule.get("enabled", True)
        rules.append(vim.cluster.VmHostRuleInfo(name=rule["name"], enabled=enabled, vmGroupName=vm_group, **side))
    only_in_ex = {"group": groups} if kind is vim.cluster.ConfigInfoEx else {}
    return kind(dasConfig=_ha(cluster), drsConfig=drs, drsVmConfig=overrides, rule=rules, **only_in_ex)


def _ha(cluster: Cluster) -> Any:
    """vCenter shows admission control as on even while HA is off."""
    ha = cluster.ha or {}
    cpu, memory, level = ha.get("cpu_percent", 25), ha.get("memory_percent", 25), ha.get("failures_to_tolerate") or 1
    if cpu is None or memory is None:
        policy = vim.cluster.FailoverLevelAdmissionControlPolicy(failoverLevel=level)
    else:
        policy = vim.cluster.FailoverResourcesAdmissionControlPolicy(
            cpuFailoverResourcesPercent=cpu, memoryFailoverResourcesPercent=memory, failoverLevel=level
        )
    if reserved := [reference(host) for host in cluster.hosts if host.name in ha.get("failover_hosts", ())]:
        policy = vim.cluster.FailoverHostAdmissionControlPolicy(failoverHosts=reserved)
    return vim.cluster.DasConfigInfo(
        enabled=cluster.ha is not None,
        admissionControlEnabled=ha.get("admission_control", True),
        admissionControlPolicy=policy,
    )


def reconfigure(call: Call, spec: Any, modify: bool) -> Any:
    """Without `modify`, whatever the spec leaves out goes back to its default."""
    cluster = call.this.value
    if cluster.standalone:
        raise not_supported()
    if not isinstance(spec, vim.cluster.ConfigSpecEx):
        raise invalid_argument("spec")
    drs = spec.drsConfig or vim.cluster.DrsConfigInfo()
    if drs.vmotionRate not in (None, 1, 2, 3, 4, 5):
        raise invalid_argument("spec.drsConfig.vmotionRate")
    if not all(option.key and isinstance(option.value, (str, type(None))) for option in drs.option):
        raise invalid_argument("spec.drsConfig.option")
    overrides = dict(_override(call, change, modify) for change in spec.drsVmConfigSpec)

    def work() -> bool:
        if not modify:
            _reset(cluster)
        _change_drs(cluster, drs, call.state.switches.drs_options_replace)
        for vm, level in overrides.items():
            vm.drs = level
        return True

    return start_task(call, work)


def _vms(cluster: Cluster) -> list[Vm]:
    return [vm for host in cluster.hosts for vm in host.vms]


def _override(call: Call, change: Any, modify: bool) -> tuple[Vm, str | None]:
    cluster = call.this.value
    key = change.removeKey if change.operation == "remove" else getattr(change.info, "key", None)
    vm = call.resolve(key).value if isinstance(key, vim.VirtualMachine) else None
    if vm not in _vms(cluster) or (change.operation == "add") == bool(vm.drs and modify):
        raise invalid_argument("spec.drsVmConfigSpec")
    if change.operation == "remove":
        return vm, None
    if change.info.enabled is False:
        return vm, "disabled"
    return vm, str(change.info.behavior or cluster.drs or cluster.dormant_drs)


def _reset(cluster: Cluster) -> None:
    cluster.drs, cluster.dormant_drs, cluster.drs_overrides = None, "fullyAutomated", True
    cluster.drs_options, cluster.vmotion_rate = {}, 3
    for vm in _vms(cluster):
        vm.drs = None


def _change_drs(cluster: Cluster, drs: Any, options_replace: bool) -> None:
    enabled = cluster.drs is not None if drs.enabled is None else drs.enabled
    cluster.dormant_drs = str(drs.defaultVmBehavior or cluster.drs or cluster.dormant_drs)
    cluster.drs = cluster.dormant_drs if enabled else None
    cluster.vmotion_rate = drs.vmotionRate or cluster.vmotion_rate
    if drs.enableVmBehaviorOverrides is not None:
        cluster.drs_overrides = drs.enableVmBehaviorOverrides
    # On the wire an empty list is an unset one.
    if drs.option:
        options = {**({} if options_replace else cluster.drs_options), **{it.key: it.value for it in drs.option}}
        cluster.drs_options = {key: value for key, value in options.items() if value}
