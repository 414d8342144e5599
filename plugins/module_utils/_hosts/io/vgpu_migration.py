"""Reads and writes vCenter's vGPU migration setting and the DRS options of clusters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..._core.text import TRUE_WORDS, counted
from ..._vcenter.inventory import Entity
from ..._vcenter.io.host import snake_case
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.tasks import finish_task, start_task
from ..vgpu_migration import HOT_MIGRATION, Migration


def read_hot_migration(soap: Soap) -> bool:
    return str(_stored_setting(soap)).strip().lower() in TRUE_WORDS


def read_migration(soap: Soap, cluster_moids: Iterable[str]) -> dict[str, Migration]:
    """By cluster MOID, in two calls for any number of clusters."""
    paths = ["configurationEx", "host"]
    found = soap.properties(vim.ClusterComputeResource, cluster_moids, paths, "read the DRS settings")
    hot_migration = bool(found) and read_hot_migration(soap)
    return {key: _migration(values, hot_migration, soap.version) for key, values in found.items()}


def write_hot_migration(soap: Soap, enabled: bool) -> None:
    # vCenter keeps some settings as text and some as booleans, and refuses the other type.
    value = str(enabled).lower() if isinstance(_stored_setting(soap), str) else enabled
    setting = vim.option.OptionValue(key=HOT_MIGRATION, value=value)
    soap.write(lambda: soap.content.setting.UpdateOptions([setting]), f"set {HOT_MIGRATION}")


def write_drs_options(soap: Soap, cluster: Entity, wanted: Mapping[str, str], timeout: int) -> None:
    """`wanted` also has the options that stay, which is right whether vCenter merges the list or replaces it."""
    options = [vim.option.OptionValue(key=key, value=value) for key, value in wanted.items()]
    spec = vim.cluster.ConfigSpecEx(drsConfig=vim.cluster.DrsConfigInfo(option=options))
    resource = soap.reference(vim.ClusterComputeResource, cluster.moid)
    doing = f"change the DRS options of cluster '{cluster.name}'"
    # Without `modify`, everything that the spec leaves out would be reset.
    task = start_task(soap, lambda: resource.ReconfigureComputeResource_Task(spec, modify=True), doing)
    finish_task(soap, task, doing, timeout)


def _stored_setting(soap: Soap) -> Any:
    def query() -> Any:
        try:
            return soap.content.setting.QueryOptions(HOT_MIGRATION)
        except vim.fault.InvalidName:
            return []

    return next((item.value for item in soap.read(query, f"read {HOT_MIGRATION}") if item.key == HOT_MIGRATION), None)


def _migration(values: Mapping[str, Any], hot_migration: bool, version: tuple[int, ...]) -> Migration:
    config = values["configurationEx"]
    drs = config.drsConfig
    overrides = config.drsVmConfig if drs.enableVmBehaviorOverrides is not False else ()
    ha = config.dasConfig
    admits = ha.enabled and ha.admissionControlEnabled is not False
    return Migration(
        version=version,
        hot_migration=hot_migration,
        drs_enabled=bool(drs.enabled),
        default_automation=snake_case(drs.defaultVmBehavior) if drs.defaultVmBehavior else None,
        vm_automation={
            moid(item.key): "disabled" if item.enabled is False else snake_case(item.behavior)
            for item in overrides
            if item.enabled is False or item.behavior
        },
        drs_options={str(item.key): "" if item.value is None else str(item.value) for item in drs.option},
        vm_rules={moid(vm): str(rule.name) for rule in config.rule if rule.enabled for vm in getattr(rule, "vm", ())},
        ha_reserve=_reserve(ha.admissionControlPolicy) if admits else None,
        failover_hosts=frozenset(map(moid, getattr(ha.admissionControlPolicy, "failoverHosts", ()) if admits else ())),
        barred_hosts=_barred_hosts(config, frozenset(map(moid, values.get("host", ())))),
    )


def _barred_hosts(config: Any, hosts: frozenset[str]) -> dict[str, frozenset[str]]:
    vm_groups = {group.name: group.vm for group in config.group if isinstance(group, vim.cluster.VmGroup)}
    host_groups = {group.name: group.host for group in config.group if isinstance(group, vim.cluster.HostGroup)}
    barred: dict[str, frozenset[str]] = {}
    for rule in config.rule:
        if rule.enabled and isinstance(rule, vim.cluster.VmHostRuleInfo):
            off_limits = frozenset(map(moid, host_groups.get(rule.antiAffineHostGroupName, ())))
            if rule.affineHostGroupName:
                off_limits |= hosts.difference(map(moid, host_groups.get(rule.affineHostGroupName, ())))
            for vm in map(moid, vm_groups.get(rule.vmGroupName, ())):
                barred[vm] = barred[vm] | off_limits if vm in barred else off_limits
    return barred


def _reserve(policy: Any) -> str:
    if isinstance(policy, vim.cluster.FailoverResourcesAdmissionControlPolicy):
        cpu, memory = policy.cpuFailoverResourcesPercent, policy.memoryFailoverResourcesPercent
        return f"{cpu} % of the CPU and {memory} % of the memory"
    if isinstance(policy, vim.cluster.FailoverHostAdmissionControlPolicy):
        return counted(len(policy.failoverHosts), "failover host")
    return f"the capacity of {counted(getattr(policy, 'failoverLevel', None) or 1, 'host')}"
