"""What lets a running vGPU VM move: one setting of the vCenter, and an opt-in of each cluster's DRS."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._core.errors import InvalidInput, Unsupported
from .._core.text import optional_number
from .._vcenter.inventory import Entity

HOT_MIGRATION = "vgpu.hotmigrate.enabled"
OLD_OPT_IN = ("VgpuMMAutomationTimeoutSecs", "-1")
OPT_IN = ("PassthroughDrsAutomation", "1")
ONE_MOVE_AT_A_TIME = ("LBMaxVmotionPerHost", "1")
STUN_TIME = "VmDevicesStunTimeTolerated"
OPT_IN_SINCE = (8, 0, 2)
DEFAULT_STUN_SECONDS = 100


@dataclass(frozen=True)
class Migration:
    """One cluster. Automation levels are `fully_automated`, `partially_automated` and `manual`.

    `vm_automation` holds the overrides that are in force, by VM MOID; there the level can also be `disabled`.
    `vm_rules` names, by VM MOID, an enabled rule that keeps the VM with or apart from others.
    `barred_hosts` has, by VM MOID, the hosts that enabled rules between VMs and hosts keep it from, even "should" ones.
    `ha_reserve` says what HA's admission control holds back, and is None while that is off.
    """

    version: tuple[int, ...]
    hot_migration: bool
    drs_enabled: bool
    default_automation: str | None
    vm_automation: Mapping[str, str] = field(default_factory=dict)
    drs_options: Mapping[str, str] = field(default_factory=dict)
    vm_rules: Mapping[str, str] = field(default_factory=dict)
    ha_reserve: str | None = None
    failover_hosts: frozenset[str] = frozenset()
    barred_hosts: Mapping[str, frozenset[str]] = field(default_factory=dict)

    @property
    def tolerated_stun(self) -> int | None:
        """In seconds. Older versions have no limit."""
        limit = self.option(STUN_TIME) or ""
        return None if self.version < OPT_IN_SINCE else int(limit) if limit.isdecimal() else DEFAULT_STUN_SECONDS

    @property
    def opt_in_option(self) -> tuple[str, str]:
        """The key and value of the DRS advanced option that this vSphere version reads."""
        return OPT_IN if self.version >= OPT_IN_SINCE else OLD_OPT_IN

    @property
    def drs_opt_in(self) -> bool:
        key, value = self.opt_in_option
        return self.option(key) == value

    def automation_of(self, vm_moid: str) -> str | None:
        return self.vm_automation.get(vm_moid, self.default_automation) if self.drs_enabled else "disabled"

    def spelling(self, key: str) -> str:
        """An administrator may have typed the key in another letter case, and must not get it twice."""
        return next((name for name in self.drs_options if name.casefold() == key.casefold()), key)

    def option(self, key: str) -> str | None:
        return self.drs_options.get(self.spelling(key), "").strip() or None


@dataclass(frozen=True)
class Request:
    hot_migration: bool | None
    drs_automation: bool | None
    stun_time_limit: int | None


def parse_request(params: Mapping[str, Any]) -> Request:
    limit = optional_number(params["stun_time_limit"], "stun_time_limit", 1)
    request = Request(params["enabled"], params["drs_automation"], limit)
    if request == Request(None, None, None):
        raise InvalidInput("There is nothing to set. Give enabled, drs_automation or stun_time_limit.")
    if params["cluster"] is None and (request.drs_automation is not None or limit is not None):
        raise InvalidInput("drs_automation and stun_time_limit are settings of one cluster. Give cluster.")
    return request


def option_changes(current: Migration, request: Request) -> dict[str, str]:
    """The DRS advanced options to write. An empty value removes one."""
    wanted: dict[str, str] = {}
    if request.drs_automation:
        wanted.update([current.opt_in_option])
        if current.version >= OPT_IN_SINCE and current.option(ONE_MOVE_AT_A_TIME[0]) is None:
            wanted.update([ONE_MOVE_AT_A_TIME])
    elif request.drs_automation is not None:
        # An upgraded cluster may still carry the older key.
        wanted.update({key: "" for key, value in (OPT_IN, OLD_OPT_IN) if current.option(key) == value})
    if request.stun_time_limit is not None:
        if current.version < OPT_IN_SINCE:
            raise Unsupported("stun_time_limit needs vCenter 8.0 Update 2 or later. Leave it out.")
        wanted[STUN_TIME] = str(request.stun_time_limit)
    return {current.spelling(key): value for key, value in wanted.items() if (current.option(key) or "") != value}


def describe_options(cluster: Entity, current: Migration, changes: Mapping[str, str]) -> list[str]:
    return [
        f"{cluster.name}: DRS option {key} {current.option(key) or 'none'} -> {value or 'none'}"
        for key, value in changes.items()
    ]


def describe_hot_migration(enabled: bool) -> str:
    return f"vCenter: {HOT_MIGRATION} {str(not enabled).lower()} -> {str(enabled).lower()}"


def warnings(cluster: Entity, after: Migration, request: Request) -> list[str]:
    """Why an opt-in that was asked for will move nothing."""
    causes = []
    if not after.hot_migration:
        causes.append("vMotion of vGPU VMs is off in this vCenter (set enabled to true)")
    if not after.drs_enabled:
        causes.append("DRS is off")
    elif after.default_automation != "fully_automated":
        causes.append("DRS is not fully automated")
    if not request.drs_automation or not causes:
        return []
    return [f"DRS will not move the vGPU VMs of cluster '{cluster.name}' yet: {', and '.join(causes)}."]


def cluster_row(cluster: Entity, migration: Migration) -> dict[str, Any]:
    limit = migration.option(STUN_TIME) or ""
    return {
        **cluster.identity(),
        "drs_enabled": migration.drs_enabled,
        "drs_level": migration.default_automation,
        "drs_automation": migration.drs_opt_in,
        "stun_time_limit": int(limit) if limit.isdecimal() else None,
    }
