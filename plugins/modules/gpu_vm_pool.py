#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_vm_pool
short_description: Run as many VMs of a pool as GPU capacity allows, and keep some slots free
description:
  - Starts the pool's VMs in natural order (C(gpu-2) before C(gpu-10)) as long as O(keep_free) slots would remain free.
    If fewer are free, it stops VMs in reverse order. A slot is the capacity for one vGPU or one passthrough device. The
    module reads the capacity again after every start and every round of stops.
  - A VM is started only if O(keep_free) would still be met on whichever host DRS picks. This takes into account that
    its vGPU can restrict a whole GPU to profiles of the same size. A VM is stopped for O(keep_free) only if that helps
    to free a slot. A second run therefore changes nothing.
  - If vCenter has no capacity for a VM, the module starts no more VMs of that kind. This is not a failure.
  - Figures come from DirectPath Profiles on vSphere 9, and otherwise from the estimate of
    M(gpuops.vsphere.dpp_capacity).
  - A pattern or a folder selects only VMs with a vGPU or a GPU in passthrough. Templates and VMs that the Supervisor or
    another extension manages are never members.
  - The module skips VMs that are orphaned, inaccessible or on an unreachable host, and VMs that host maintenance or
    M(gpuops.vsphere.vm_gpu) has stopped. Those that may be running count towards O(max_running).
  - Another member takes the place of a VM that does not start or stop. The task then fails only if no VM runs, or if
    O(min_running), O(max_running) or O(keep_free) is not met.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.hosts
  - gpuops.vsphere.attributes
attributes:
  check_mode:
    support: full
    details:
      - The first start or stop that check mode predicts is the one that a real run tries. For later ones, it assumes
        that each VM starts on its current host while that host has free capacity.
      - It cannot foresee a start that vCenter refuses for lack of memory or CPU, or a VM that fails to boot.
options:
  vms:
    description:
      - One name or pattern (C(*), C(?), C([1-4])), or a list of them. Letter case matters.
      - A name that no VM has is an error. A pattern that matches nothing is a warning, or an error if nothing matches.
    type: raw
  folder:
    description:
      - Instead of O(vms), a VM folder with its subfolders, by name, MOID or path (C(Pools/Compute) or
        C(/Datacenter/vm/Pools/Compute)).
    type: raw
  state:
    description: V(stopped) stops every member down to O(min_running), and starts none.
    type: str
    choices: [running, stopped]
    default: running
  keep_free:
    description:
      - How many slots of O(keep_free_profile) to leave free. Without it, VMs are started until no capacity is left.
      - Slots are counted on the hosts of O(esxi_hostname), or else in the one cluster that the pool is in.
      - If the estimate gives only a lower bound for the free slots, that bound is used. If the free slots cannot be
        determined at all, the task fails.
    type: int
  keep_free_profile:
    description:
      - A vGPU profile, the name of a DirectPath Profile, or the C(vendor:device) of a device in passthrough.
      - By default the one profile that the pool's VMs have.
    type: raw
  min_running:
    description:
      - Run at least this many VMs. This takes precedence over O(keep_free), with a warning if the two conflict.
    type: int
    default: 0
  max_running:
    description: Run at most this many VMs.
    type: int
  allow_start:
    description:
      - With V(false), VMs are only stopped and none is started. Use this to let several pools free their slots before
        any pool starts VMs.
    type: bool
    default: true
  stop_method:
    description:
      - V(shutdown) waits for VMware Tools, asks the guest to shut down, and counts the slot as free once the VM is off.
        Without O(force_stop), VMs in which VMware Tools is not running are stopped last.
      - V(suspend) keeps the guest's state. vSphere cannot suspend a VM with a passthrough device.
    type: str
    choices: [shutdown, suspend]
    default: shutdown
  force_stop:
    description: Power a VM off if its guest has not shut down after O(timeout).
    type: bool
    default: false
  timeout:
    description: Seconds to wait for each start or stop.
    type: int
    default: 600
notes:
  - Needs the privileges C(VirtualMachine.Interact.PowerOn) and C(VirtualMachine.Interact.PowerOff) on the pool's VMs,
    and C(VirtualMachine.Interact.Suspend) to suspend. It has to be able to read every VM that uses the hosts' GPUs.
  - With O(esxi_hostname), the members are the VMs on those hosts, and they start only while those hosts have free
    capacity. If DRS starts a VM on another host anyway, the module warns, and later runs no longer count that VM as a
    member. Where DRS places VMs, prefer O(cluster).
seealso:
  - module: gpuops.vsphere.dpp_capacity
  - module: gpuops.vsphere.vm_gpu
"""

EXAMPLES = r"""
- name: Fill the GPUs with compute VMs, and keep slots free for two more desktops
  gpuops.vsphere.gpu_vm_pool:
    cluster: VDI Cluster
    vms: compute-*
    keep_free: 2
    keep_free_profile: nvidia_l4-3b

- name: Run four VMs of a folder, if they fit
  gpuops.vsphere.gpu_vm_pool:
    folder: Pools/Render
    max_running: 4

- name: Stop all VMs but the first, and power off any that take longer than five minutes
  gpuops.vsphere.gpu_vm_pool:
    vms: compute-*
    state: stopped
    min_running: 1
    timeout: 300
    force_stop: true
"""

RETURN = r"""
vms_started:
  description: The VMs that were started, in that order. C(host) is where each really runs.
  returned: success, and after a failed start or stop
  type: list
  elements: dict
  sample: [{name: compute-1, moid: vm-42, host: esx01.example.com}]
vms_stopped:
  description: The VMs that were stopped, in that order, in the form of RV(vms_started).
  returned: success, and after a failed start or stop
  type: list
  elements: dict
vms_running:
  description: The members that run afterwards, in the form of RV(vms_started).
  returned: success
  type: list
  elements: dict
vms_skipped:
  description: The VMs that match but were skipped or did not start or stop, each with C(name), C(moid) and C(reason).
  returned: success
  type: list
  elements: dict
capacity:
  description:
    - The free capacity afterwards. The profile of O(keep_free) comes first, then those of the pool's VMs.
    - The keys are the same as in M(gpuops.vsphere.dpp_capacity).
  returned: success
  type: list
  elements: dict
  sample:
    - profile: null
      vgpu_profile: nvidia_l4-3b
      directpath_device: null
      keep_free: 2
      remaining: 2
      remaining_at_least: 2
      source: estimate
      problem: null
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import host_spec
from ..module_utils._vcenter.io.session import open_vcenter
from ..module_utils._vms import pool as vm_pool
from ..module_utils._vms import pool_report
from ..module_utils._vms.io.pool import PoolRun, read_pool
from ..module_utils._vms.io.pool_members import read_membership
from ..module_utils._vms.io.privileges import require_power_privileges
from ..module_utils._vms.pool_forecast import forecast


def make_plan(task: Task) -> Plan:
    scope, request = parse_scope(task.params), vm_pool.parse_request(task.params)
    vcenter = open_vcenter(task)
    found = read_membership(vcenter, scope, request)
    vm_pool.refuse_suspending_passthrough(request, found.members)
    pool, now = read_pool(vcenter, scope, request, found)
    pool_report.require_known_headroom(pool, now)
    expected, moves = forecast(pool, now)
    require_power_privileges(vcenter.soap, moves.acts)
    real = PoolRun(vcenter, pool, now, task.warn)

    def confirm() -> dict[str, Any]:
        for warning in pool_report.warnings(pool, real.now, real.history):
            task.warn(warning)
        before, after = map(pool_report.running_names, (now, real.now)) if real.done else ({}, {})
        return {
            **pool_report.result(pool, real.now, real.history),
            "vms_skipped": found.skipped + pool_report.failed_rows(real.history),
            "diff": {"before": before, "after": after},
        }

    return Plan(
        result={**pool_report.result(pool, expected, moves), "vms_skipped": found.skipped},
        steps=[Step(list(map(pool_report.line, moves.acts)), real.converge, real.done)],
        before=pool_report.running_names(now),
        after=pool_report.running_names(expected),
        warnings=found.warnings + (pool_report.warnings(pool, expected, moves) if task.check_mode else []),
        confirm=confirm,
    )


def main() -> None:
    spec = host_spec(
        vms={"type": "raw"},
        folder={"type": "raw"},
        state={"type": "str", "choices": list(vm_pool.STATES), "default": "running"},
        keep_free={"type": "int"},
        keep_free_profile={"type": "raw"},
        min_running={"type": "int", "default": 0},
        max_running={"type": "int"},
        allow_start={"type": "bool", "default": True},
        stop_method={"type": "str", "choices": list(vm_pool.STOP_METHODS), "default": "shutdown"},
        force_stop={"type": "bool", "default": False},
        timeout={"type": "int", "default": vm_pool.DEFAULT_TIMEOUT_SECONDS},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
