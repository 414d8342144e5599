#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vgpu_migration
short_description: Allow vMotion and DRS to migrate running vGPU VMs
description:
  - A host with a running vGPU VM can enter maintenance mode only if vCenter allows vMotion of such VMs, and the
    cluster's DRS is set to migrate them. Both settings are off by default.
  - The module changes only the settings whose options you set.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
options:
  enabled:
    description:
      - Whether vMotion of vGPU VMs is allowed. This is the advanced setting C(vgpu.hotmigrate.enabled), which applies
        to the whole vCenter even if you set O(cluster).
    type: bool
  drs_automation:
    description:
      - Whether DRS migrates vGPU VMs off a host that enters maintenance mode. Needs O(cluster).
      - From vCenter 8.0 Update 2, V(true) sets the DRS advanced option C(PassthroughDrsAutomation=1). It also sets
        C(LBMaxVmotionPerHost=1), unless that option has a value already. On older versions, it sets
        C(VgpuMMAutomationTimeoutSecs=-1), which works from 7.0 Update 3f.
      - V(false) removes C(PassthroughDrsAutomation) and C(VgpuMMAutomationTimeoutSecs), and keeps
        C(LBMaxVmotionPerHost).
      - The module does not enable DRS itself. It warns if DRS is off or not fully automated.
    type: bool
  stun_time_limit:
    description:
      - DRS moves a vGPU VM only if it expects the VM to pause for at most this many seconds
        (C(VmDevicesStunTimeTolerated)). vSphere's own default is 100; VMs with a large frame buffer need more.
      - Needs O(cluster) and vCenter 8.0 Update 2 or later.
    type: int
  timeout:
    description: Seconds to wait for the cluster's reconfiguration.
    type: int
    default: 300
notes:
  - O(enabled) needs the privilege C(Global.Settings). O(drs_automation) and O(stun_time_limit) need
    C(Host.Inventory.EditCluster).
seealso:
  - module: gpuops.vsphere.host_maintenance
"""

EXAMPLES = r"""
- name: Allow vMotion of vGPU VMs
  gpuops.vsphere.vgpu_migration:
    enabled: true

- name: Also let DRS migrate them for maintenance, even if a VM pauses for three minutes
  gpuops.vsphere.vgpu_migration:
    cluster: GPU Cluster
    enabled: true
    drs_automation: true
    stun_time_limit: 180
"""

RETURN = r"""
enabled:
  description: Whether this vCenter allows vMotion of vGPU VMs.
  returned: success
  type: bool
cluster:
  description:
    - The DRS settings of O(cluster), or null if O(cluster) is not set. C(stun_time_limit) is null if the cluster has no
      such setting.
  returned: success
  type: dict
  sample:
    name: GPU Cluster
    moid: domain-c8
    drs_enabled: true
    drs_level: fully_automated
    drs_automation: true
    stun_time_limit: 180
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
"""

from dataclasses import replace
from functools import partial
from typing import Any

from ..module_utils._core.errors import NotFound
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step, require_nothing_left
from ..module_utils._core.text import whole_number
from ..module_utils._hosts import vgpu_migration as migration
from ..module_utils._hosts.io.vgpu_migration import (
    read_hot_migration,
    read_migration,
    write_drs_options,
    write_hot_migration,
)
from ..module_utils._vcenter.inventory import Entity, parse_scope
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter
from ..module_utils._vcenter.io.soap import Soap


def plan_settings(soap: Soap, cluster: Entity | None, request: migration.Request, timeout: int) -> Plan:
    current = read_migration(soap, [cluster.moid]).get(cluster.moid) if cluster else None
    if cluster and not current:
        raise NotFound(f"Cluster '{cluster.name}' was removed while this task ran.")
    was_enabled = current.hot_migration if current else read_hot_migration(soap)
    enabled = was_enabled if request.hot_migration is None else request.hot_migration
    steps, warnings, row = [], [], None
    before: dict[str, Any] = {}
    after: dict[str, Any] = {}
    if enabled != was_enabled:
        steps.append(Step([migration.describe_hot_migration(enabled)], partial(write_hot_migration, soap, enabled)))
        before[migration.HOT_MIGRATION], after[migration.HOT_MIGRATION] = was_enabled, enabled
    if cluster and current:
        changes = migration.option_changes(current, request)
        expected = replace(current, hot_migration=enabled, drs_options={**current.drs_options, **changes})
        if changes:
            write = partial(write_drs_options, soap, cluster, expected.drs_options, timeout)
            steps.append(Step(migration.describe_options(cluster, current, changes), write))
            before[cluster.name] = {key: current.option(key) for key in changes}
            after[cluster.name] = {key: value or None for key, value in changes.items()}
        warnings, row = migration.warnings(cluster, expected, request), migration.cluster_row(cluster, expected)
    return Plan({"enabled": enabled, "cluster": row}, steps, before, after, warnings=warnings)


def make_plan(task: Task) -> Plan:
    scope = parse_scope(task.params)
    request = migration.parse_request(task.params)
    timeout = whole_number(task.params["timeout"], "timeout", 1)
    vcenter = open_vcenter(task)
    cluster = vcenter.inventory.clusters(scope)[0] if scope.cluster else None

    def confirm() -> dict[str, Any]:
        again = plan_settings(vcenter.soap, cluster, request, timeout)
        require_nothing_left(again.changes)
        return dict(again.result)

    return replace(plan_settings(vcenter.soap, cluster, request, timeout), confirm=confirm)


def main() -> None:
    spec = vcenter_spec(
        enabled={"type": "bool"},
        drs_automation={"type": "bool"},
        stun_time_limit={"type": "int"},
        timeout={"type": "int", "default": 300},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
