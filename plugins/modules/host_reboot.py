#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: host_reboot
short_description: Reboot ESXi hosts that are in maintenance mode, and wait until they are back
description:
  - vCenter still shows a host as connected for a while after the reboot request. The module therefore waits until the
    host is connected and has a later boot time. Several hosts are rebooted in parallel.
  - A host that M(gpuops.vsphere.host_maintenance) put into maintenance mode is rebooted only once while it stays in
    that mode, unless a new change needs a reboot or you set O(force). If a reboot is already in progress, the module
    waits for it.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.on_unreachable
  - gpuops.vsphere.vcenter.journal
  - gpuops.vsphere.attributes
attributes:
  idempotent:
    support: partial
    details:
      - The module records a reboot in the host's journal, which this collection keeps in vCenter. A host that someone
        else put into maintenance mode has no journal entry, so every run reboots it.
options:
  esxi_hostname:
    description: One host or a list of hosts, by name (in any letter case) or MOID.
    type: raw
    required: true
  purpose:
    description:
      - With V(rollout), the task fails if a host is in maintenance mode for any reason other than a rollout by this
        collection.
    type: str
    choices: [maintenance, rollout]
    default: maintenance
  force:
    description:
      - Whether to reboot even if the journal shows a reboot in this maintenance window. The host still has to be in
        maintenance mode.
    type: bool
    default: false
  verify_devices:
    description:
      - Whether to check the host after the reboot. The task then fails unless every GPU and passthrough device is back
        in its configured mode, every GPU that was in MIG mode is still in that mode, and an NVIDIA driver that was
        loaded before is loaded again.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for each host to come back.
    type: int
    default: 1800
notes:
  - Needs the privilege C(Host.Config.Maintenance), and C(Global.SetCustomField) for a host with a journal entry.
seealso:
  - module: gpuops.vsphere.host_maintenance
"""

EXAMPLES = r"""
- name: Enter maintenance mode
  gpuops.vsphere.host_maintenance:
    esxi_hostname: esx03.example.com

- name: Reboot, and check that the GPUs are back
  gpuops.vsphere.host_reboot:
    esxi_hostname: esx03.example.com
    verify_devices: true
"""

RETURN = r"""
hosts:
  description: The hosts. In check mode, the C(boot_time) of a host that would be rebooted is null.
  returned: success
  type: list
  elements: dict
  sample:
    - {name: esx03.example.com, moid: host-12, rebooted: true, boot_time: "2026-03-02T21:14:07Z"}
hosts_skipped:
  description: The hosts in scope that were skipped, each with C(name), C(moid) and C(reason).
  returned: success
  type: list
  elements: dict
vms_off:
  description:
    - The VMs that are off because this collection evacuated these hosts, each with C(name), C(moid), C(host),
      C(host_moid) and C(supervisor_managed).
    - A failure also names them in its message. The value is null if vCenter could not be asked after the failure.
  returned: failure, once the hosts are found
  type: list
  elements: dict
unmet:
  description:
    - In check mode, the missing prerequisites, each with C(kind), C(name) and C(message). A real run fails if any is
      missing.
  returned: success
  type: list
  elements: dict
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
"""

from dataclasses import replace
from functools import partial
from typing import Any

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.io.waiting import in_parallel
from ..module_utils._core.plan import Plan, Step
from ..module_utils._core.text import whole_number
from ..module_utils._rollout import reboot
from ..module_utils._rollout.io.maintenance import naming_vms_off, read_status
from ..module_utils._rollout.io.reboot import Rebooting, begin_reboot
from ..module_utils._rollout.maintenance import doubt, refuse_foreign_maintenance, refuse_live_jobs
from ..module_utils._vcenter.host import split_reachable
from ..module_utils._vcenter.inventory import parse_named_hosts
from ..module_utils._vcenter.io.host import read_hosts
from ..module_utils._vcenter.io.options import host_write_spec, journal_spec
from ..module_utils._vcenter.io.session import current_run, open_vcenter


def make_plan(task: Task) -> Plan:
    params = task.params
    scope = parse_named_hosts(params)
    timeout = whole_number(params["timeout"], "timeout", 1)
    vcenter = open_vcenter(task)
    refs = vcenter.inventory.hosts(scope)
    task.enter(naming_vms_off(vcenter, refs))
    in_scope = read_status(vcenter, refs)
    this_run = current_run(task, vcenter, params["purpose"])
    refuse_foreign_maintenance([item for item in in_scope if doubt(item, this_run)], this_run)
    # The entry of an earlier maintenance neither counts as this one's reboot, nor becomes valid by it.
    in_scope = [replace(item, journal=None) if doubt(item, this_run) else item for item in in_scope]
    idle, left_out = split_reachable(
        [item for item in in_scope if not reboot.under_way(item)], params["on_unreachable"]
    )
    hosts = [item for item in in_scope if item in idle or reboot.under_way(item)]
    refuse_live_jobs(hosts, this_run)
    refuse_foreign_maintenance(hosts, this_run)
    records = {
        status.moid: reboot.record(status, host, this_run.now)
        for status, host in zip(idle, read_hosts(vcenter.soap, [item.ref for item in idle]))
        if params["force"] or reboot.is_needed(status, host)
    }
    reboots = [begin_reboot(vcenter, status, records.get(status.moid), timeout) for status in hosts]
    requested = [item for item in reboots if item.status.moid in records]
    reboot.require_rebootable([item.status for item in requested])

    def confirm() -> dict[str, Any]:
        leases = [item.lease for item in reboots]
        in_parallel(partial(Rebooting.await_return, batch=leases), reboots)
        if params["verify_devices"]:
            in_parallel(partial(Rebooting.await_devices, batch=leases), reboots)
        again = read_status(vcenter, [host.ref for host in hosts])
        return {"hosts": [reboot.host_row(host, host.moid in records, host.boot_time) for host in again]}

    rows = [
        reboot.host_row(host, host.moid in records, None if host.moid in records else host.boot_time) for host in hosts
    ]
    return Plan(
        result={"hosts": rows, "hosts_skipped": left_out},
        steps=[Step([f"{item.status.name}: reboot"], partial(item.request, this_run)) for item in requested],
        in_parallel=True,
        before={item.status.name: {"rebooted": False} for item in requested},
        after={item.status.name: {"rebooted": True} for item in requested},
        unmet=reboot.unmet_maintenance([item.status for item in requested]),
        confirm=confirm,
        always_confirm=True,
    )


def main() -> None:
    spec = host_write_spec(
        **journal_spec(),
        esxi_hostname={"type": "raw", "required": True},
        purpose={"type": "str", "choices": ["maintenance", "rollout"], "default": "maintenance"},
        force={"type": "bool", "default": False},
        verify_devices={"type": "bool", "default": False},
        timeout={"type": "int", "default": 1800},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
