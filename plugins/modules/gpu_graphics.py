#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_graphics
short_description: Set the graphics type, assignment policy and vGPU mode of ESXi hosts
description:
  - vGPU needs the graphics type Shared Direct, but a newly installed driver starts with the type Shared. This module
    sets the type as the host's default and on each NVIDIA GPU. It does not change GPUs in passthrough, or settings that
    you do not specify.
  - The module never reboots a host. RV(reboot_required) is true on every run until the settings are active.
  - If a running VM uses a GPU that has to change, the task fails before it changes any host. See O(when_in_use).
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
    description: Whether one GPU may run vGPUs of different sizes. Needs ESXi 8.0 Update 3 or later.
    type: str
    choices: [same_size, mixed_size]
  devices:
    description:
      - Limits the change to these GPUs. Give each as a PCI address (in quotes), a hexadecimal C(vendor:device), or the
        name that vCenter shows.
      - With this option, the host's default graphics type is not changed.
    type: raw
  assume_passthrough:
    description:
      - The RV(gpuops.vsphere.gpu_passthrough#module:hosts) result of an earlier M(gpuops.vsphere.gpu_passthrough) task.
        In check mode, this module then includes the GPUs that the earlier task would take out of passthrough, and skips
        the GPUs that it would pass through.
      - A real run uses the list only to find the hosts that the earlier task deferred, and defers them too.
    type: list
    elements: dict
    version_added: 0.2.0
  when_in_use:
    description:
      - What to do about a host on which a running VM uses a GPU that has to change.
      - With V(fail), the task fails before it changes any host.
      - With V(defer), that host is not changed. Its entry in RV(hosts) lists the changes under C(deferred), and shows
        the state that is expected after them. Run the task again once the host is in maintenance mode, as the role
        C(esxi_gpu) does.
    type: str
    choices: [fail, defer]
    default: fail
    version_added: 0.3.0
  check_privileges:
    description:
      - Whether to check the privilege on every host that has to change before changing the first one, even in check
        mode. Use this in a play that must not stop half-way.
    type: bool
    default: false
    version_added: 0.2.0
notes:
  - Needs O(cluster) or O(esxi_hostname), and the privilege C(Host.Config.Settings).
  - ESXi does not report in advance whether it can change a GPU without a reboot, so check mode assumes that a reboot is
    needed.
seealso:
  - module: gpuops.vsphere.gpu_info
"""

EXAMPLES = r"""
- name: Prepare a cluster's GPUs for vGPU
  gpuops.vsphere.gpu_graphics:
    cluster: GPU Cluster
    graphics_type: shared_direct
    assignment_policy: performance

- name: Let one GPU run vGPUs of different sizes
  gpuops.vsphere.gpu_graphics:
    esxi_hostname: esx01.example.com
    devices: ["0000:3b:00.0"]
    vgpu_mode: mixed_size
"""

RETURN = r"""
hosts:
  description: The hosts that have a GPU that the task applies to.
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
  description: Whether a host needs a reboot to activate the graphics type or vGPU mode of one of these GPUs.
  returned: success
  type: bool
hosts_skipped:
  description: The hosts in scope that were skipped, each with C(name), C(moid) and C(reason).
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
