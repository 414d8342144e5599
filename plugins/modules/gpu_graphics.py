#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_graphics
short_description: Set the graphics type, assignment policy and vGPU mode of ESXi hosts
description:
  - vGPU needs the graphics type Shared Direct, and a fresh driver installation leaves it at Shared. This module sets
    the host's default and each NVIDIA GPU. GPUs in passthrough, and settings that are left out, stay as they are.
  - Never reboots. RV(reboot_required) stays true, on every run, until the settings are active.
  - Refuses to change a GPU that a running VM uses, before anything is written to any host.
  - Hosts without an NVIDIA GPU are skipped.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.hosts
  - gpuops.vsphere.vcenter.on_unreachable
  - gpuops.vsphere.vcenter.on_no_match
  - gpuops.vsphere.attributes
options:
  graphics_type:
    description: V(shared_direct) serves vGPU, and V(shared) serves vSGA.
    type: str
    choices: [shared_direct, shared]
  assignment_policy:
    description: V(performance) spreads VMs over a host's GPUs. V(consolidation) fills one GPU first.
    type: str
    choices: [performance, consolidation]
  vgpu_mode:
    description: Whether one GPU may hold vGPUs of different sizes. Needs ESXi 8.0 Update 3 or later.
    type: str
    choices: [same_size, mixed_size]
  devices:
    description:
      - Only these GPUs, each a PCI address (in quotes), a hexadecimal C(vendor:device), or the name that vCenter shows.
      - The host's default graphics type is then left alone.
    type: raw
  assume_passthrough:
    description:
      - For check mode, the RV(gpuops.vsphere.gpu_passthrough#module:hosts) of an earlier task. The plan then covers the
        GPUs that this task would give back to their hosts, and leaves out those that it would pass through.
      - A real run heeds only the hosts that this task has deferred, and defers them too.
    type: list
    elements: dict
    version_added: 0.2.0
  when_in_use:
    description:
      - What to do about a host on which a running VM uses a GPU that has to change.
      - V(defer) writes nothing to that host, and lists its changes under C(deferred) in RV(hosts). The rest of its row
        is then a forecast. Run the task again once the host is in maintenance mode, as the role C(esxi_gpu) does.
    type: str
    choices: [fail, defer]
    default: fail
    version_added: 0.3.0
  check_privileges:
    description:
      - Ask vCenter for the privilege before the first write, in check mode too. For a play that must not stop
        half-way.
    type: bool
    default: false
    version_added: 0.2.0
notes:
  - Needs O(cluster) or O(esxi_hostname), and the privilege C(Host.Config.Settings).
  - A host does not say beforehand whether it can switch a GPU without a reboot, so check mode assumes that it cannot.
seealso:
  - module: gpuops.vsphere.gpu_info
"""

EXAMPLES = r"""
- name: Prepare a cluster's GPUs for vGPU
  gpuops.vsphere.gpu_graphics:
    cluster: GPU Cluster
    graphics_type: shared_direct
    assignment_policy: performance

- name: Let one GPU hold vGPUs of different sizes
  gpuops.vsphere.gpu_graphics:
    esxi_hostname: esx01.example.com
    devices: ["0000:3b:00.0"]
    vgpu_mode: mixed_size
"""

RETURN = r"""
hosts:
  description: The hosts with a GPU that the task covers.
  returned: success
  type: list
  elements: dict
  sample:
    - name: esx01.example.com
      moid: host-10
      graphics_type: shared_direct
      assignment_policy: performance
      reboot_required: true
      deferred: []
      devices:
        - address: "0000:3b:00.0"
          id: "10de:27b8"
          name: AD104GL [L4]
          graphics_type: shared_direct
          vgpu_mode: same_size
          active_graphics_type: shared
          active_vgpu_mode: null
reboot_required:
  description: Whether the type or mode of any covered GPU waits for a reboot.
  returned: success
  type: bool
hosts_skipped:
  description: The hosts in scope that were left out, each with C(name), C(moid) and C(reason).
  returned: success
  type: list
  elements: dict
changes:
  description: What was changed, or in check mode would be, one readable line each.
  returned: always
  type: list
  elements: str
"""

from dataclasses import replace
from functools import partial
from typing import Any

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step
from ..module_utils._hosts import graphics
from ..module_utils._hosts.in_use import WHEN_IN_USE
from ..module_utils._hosts.io.graphics import update_graphics
from ..module_utils._hosts.io.matching import ON_NO_MATCH, read_reachable, require_host_privilege, require_match
from ..module_utils._vcenter.host import hosts_result, require_settled, skipped
from ..module_utils._vcenter.inventory import parse_write_scope
from ..module_utils._vcenter.io.host import read_hosts
from ..module_utils._vcenter.io.options import host_write_spec
from ..module_utils._vcenter.io.session import open_vcenter
from ..module_utils._vcenter.io.vm import read_vms


def make_plan(task: Task) -> Plan:
    scope = parse_write_scope(task.params)
    request = graphics.parse_request(task.params)
    vcenter = open_vcenter(task)
    soap = vcenter.soap
    hosts, left_out = read_reachable(task, vcenter, scope)
    assumed = [row for row in task.params["assume_passthrough"] or () if task.check_mode or row.get("deferred")]
    hosts = graphics.after_passthrough(hosts, assumed)
    require_match(task, vcenter, scope, hosts, lambda among, where: graphics.require_matches(among, request, where))
    left_out += [skipped(host, reason) for host in hosts if (reason := graphics.skip_reason(host, request))]
    plans = [graphics.plan_host(host, request) for host in hosts if not graphics.skip_reason(host, request)]
    vms = read_vms(soap, (vm for plan in plans for gpu in plan.changed_gpus for vm in gpu.graphics_vms))
    waiting, may_defer = {row["moid"] for row in assumed if row.get("deferred")}, task.params["when_in_use"] == "defer"
    plans = [
        replace(plan, deferred=True) if plan.host.moid in waiting else graphics.admit(plan, vms, may_defer)
        for plan in plans
    ]
    changing = [plan for plan in plans if plan.before != plan.after]
    to_write = [plan for plan in changing if not plan.deferred]
    if task.params["check_privileges"]:
        require_host_privilege(soap, [plan.host for plan in changing], "Host.Config.Settings")

    def result(current: list[graphics.HostPlan]) -> dict[str, Any]:
        return hosts_result([graphics.host_row(plan, request) for plan in current], left_out)

    def confirm() -> dict[str, Any]:
        again = read_hosts(soap, [plan.host.ref for plan in plans if not plan.deferred])
        for host in again:
            require_settled(host, graphics.describe(graphics.plan_host(host, request)) if host.reachable else ())
        written = {host.moid: graphics.plan_host(host, request) for host in again}
        return result([written.get(plan.host.moid, plan) for plan in plans])

    return Plan(
        result=result(plans),
        steps=[
            Step(graphics.describe(plan), partial(update_graphics, soap, plan.host, plan.after)) for plan in to_write
        ],
        in_parallel=True,
        before={plan.host.name: graphics.settings(plan, plan.before) for plan in to_write},
        after={plan.host.name: graphics.settings(plan, plan.after) for plan in to_write},
        warnings=graphics.driverless_warning(plans),
        confirm=confirm,
    )


def main() -> None:
    spec = host_write_spec(
        on_no_match=ON_NO_MATCH,
        graphics_type={"type": "str", "choices": ["shared_direct", "shared"]},
        assignment_policy={"type": "str", "choices": ["performance", "consolidation"]},
        vgpu_mode={"type": "str", "choices": ["same_size", "mixed_size"]},
        devices={"type": "raw"},
        assume_passthrough={"type": "list", "elements": "dict", "no_log": False},
        when_in_use=WHEN_IN_USE,
        check_privileges={"type": "bool", "default": False},
    )
    run(spec, make_plan, required_one_of=[("graphics_type", "assignment_policy", "vgpu_mode")])


if __name__ == "__main__":
    main()
