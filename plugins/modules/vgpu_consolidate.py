#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vgpu_consolidate
short_description: Move the VMs of one vGPU profile onto the fewest hosts, or free capacity for more VMs
description:
  - With O(vgpu_profile), the module moves the running VMs of that profile off as many hosts as the cluster's free
    capacity allows, and prefers the hosts that need few vMotions. A VM moves only if its host ends up with no VM of
    this profile, and the profile ends up on fewer hosts than before.
  - With O(make_room_for), the module looks for the fewest vMotions after which the requested VMs fit. It may move VMs
    of any profile.
  - Check mode shows the moves. A real run moves one VM at a time. It reads the hosts again before each move, and fails
    if the remaining moves would no longer reach the goal.
  - A VM never moves if it belongs to the Supervisor, has a passthrough device, a device group or several vGPUs, or has
    DRS switched off by an override. No VM moves to a dedicated failover host of vSphere HA.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
attributes:
  idempotent:
    details: With O(vgpu_profile) and O(max_moves), the next run continues where the limit stopped this run.
options:
  vgpu_profile:
    description: The vGPU profile to consolidate, such as V(nvidia_l4-3b). Give either this or O(make_room_for).
    type: raw
  make_room_for:
    description:
      - The VMs that should fit in addition to the running VMs. If they fit already, nothing moves.
      - If no moves are found that make them fit, nothing moves. A real run then fails, and check mode returns
        RV(fits=false). Both return RV(short_by) and RV(would_help).
      - Capacity that is reserved on vSphere 9 is neither counted nor used.
    type: dict
    version_added: 0.3.0
    suboptions:
      vgpu_profile:
        description: The profile of each new VM's single vGPU. Give either this or O(make_room_for.vm_class).
        type: raw
      vm_class:
        description:
          - A VM class. Each VM needs all its vGPUs and DirectPath devices on one host.
          - A class with a device group needs vCenter 9, and can have no other vGPU or group.
        type: raw
      count:
        description: How many more VMs should fit.
        type: int
        required: true
  max_moves:
    description:
      - The maximum number of vMotions in this run. By default there is no limit.
      - The module never frees only part of a host, and never meets only part of O(make_room_for).
    type: int
  timeout:
    description: Seconds to wait for each vMotion. After that it is cancelled.
    type: int
    default: 1800
notes:
  - Needs O(cluster), the privileges C(Resource.HotMigrate) and C(Resource.ColdMigrate) on the VMs, and the Read-only
    role on the vCenter.
  - Needs vMotion of vGPU VMs, which M(gpuops.vsphere.vgpu_migration) switches on. A guest pauses while its framebuffer
    is copied.
  - A VM in a DRS rule that keeps VMs together or apart never moves.
  - O(make_room_for) also follows the DRS rules between VMs and hosts, and moves no VM to a host with an older NVIDIA
    driver. With O(vgpu_profile), the module checks neither.
  - The module plans by vGPU capacity only. If vCenter refuses a move because of memory, networks or a DRS rule, the
    task fails at that move.
  - Works on vSphere 7 and 8 too, with the estimate of M(gpuops.vsphere.dpp_capacity).
seealso:
  - module: gpuops.vsphere.dpp_capacity
  - module: gpuops.vsphere.vgpu_migration
"""

EXAMPLES = r"""
- name: Show which hosts could be freed of desktops
  gpuops.vsphere.vgpu_consolidate:
    cluster: VDI Cluster
    vgpu_profile: nvidia_l4-3b
  check_mode: true
  register: plan

- name: Free hosts for the night with at most ten vMotions
  gpuops.vsphere.vgpu_consolidate:
    cluster: VDI Cluster
    vgpu_profile: nvidia_l4-3b
    max_moves: 10

- name: Ask whether six more nodes of a class could fit, and what would have to move
  gpuops.vsphere.vgpu_consolidate:
    cluster: GPU Cluster
    make_room_for: {vm_class: l4-12c, count: 6}
  check_mode: true
  register: answer

- name: Free the capacity for two VMs with a whole GPU each
  gpuops.vsphere.vgpu_consolidate:
    cluster: GPU Cluster
    make_room_for: {vgpu_profile: nvidia_l4-24c, count: 2}
"""

RETURN = r"""
moves:
  description: The VMs that moved, or that would move in check mode, in order.
  returned: success
  type: list
  elements: dict
  sample:
    - name: desktop-7
      moid: vm-42
      source: {name: vdi02.example.com, moid: host-21}
      destination: {name: vdi01.example.com, moid: host-20}
hosts_freed:
  description:
    - The hosts that these moves leave without VMs of O(vgpu_profile). C(other_vgpu_vms) counts the vGPU VMs left.
    - Empty with O(make_room_for).
  returned: success
  type: list
  elements: dict
  sample: [{name: vdi02.example.com, moid: host-21, other_vgpu_vms: 0}]
hosts_skipped:
  description:
    - The hosts that cannot be freed, each with C(name), C(moid) and C(reason).
    - A host with a VM that cannot move may still receive VMs. A host that is in maintenance mode or unreachable
      receives none.
    - With O(make_room_for), the hosts whose capacity is not counted, because no VM can start on them.
  returned: success
  type: list
  elements: dict
fits:
  description:
    - Whether the VMs of O(make_room_for) fit after RV(moves).
    - Without O(make_room_for), this result, RV(remaining_before), RV(remaining_after), RV(short_by) and RV(would_help)
      are null.
  returned: success, or if the VMs do not fit
  type: bool
  version_added: 0.3.0
remaining_before:
  description: How many such VMs certainly fit before the moves.
  returned: success, or if the VMs do not fit
  type: int
  version_added: 0.3.0
remaining_after:
  description:
    - How many such VMs fit after the moves.
    - Check mode returns the minimum that the plan guarantees. A real run reads the figure from vCenter.
  returned: success, or if the VMs do not fit
  type: int
  version_added: 0.3.0
short_by:
  description: How many of the VMs do not fit even after the best moves that were found, or 0.
  returned: success, or if the VMs do not fit
  type: int
  version_added: 0.3.0
would_help:
  description:
    - If the VMs do not fit, the ways to free more capacity, each with C(kind), C(message), C(vms) and C(hosts).
    - C(kind) is V(max_moves), V(power_off), V(mixed_size), V(reservations), V(hosts) or V(more_cards).
    - In C(vms), C(stays) says why a VM cannot move, or is null.
  returned: success, or if the VMs do not fit
  type: list
  elements: dict
  version_added: 0.3.0
  sample:
    - kind: power_off
      message: Power off desktop-7.
      vms: [{name: desktop-7, moid: vm-42, stays: null}]
      hosts: []
unmet:
  description: In check mode, the missing prerequisites that fail a real run, with C(kind), C(name) and C(message).
  returned: success
  type: list
  elements: dict
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ..module_utils._capacity.io.capacity import read_loads, vgpu_subjects
from ..module_utils._core.errors import InvalidInput, NotFound
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step, require_nothing_left
from ..module_utils._core.text import near_names, optional_name, optional_number, whole_number
from ..module_utils._gpu.host_support import possible_vgpu
from ..module_utils._gpu.vgpu_rules import require_one_vm_can_hold
from ..module_utils._hosts.io.vgpu_migration import read_migration
from ..module_utils._supervisor.io.vm_class import read_classes
from ..module_utils._vcenter.host import Host
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter
from ..module_utils._vcenter.io.vcenter import VCenter
from ..module_utils._vms import consolidation
from ..module_utils._vms.consolidation import Move
from ..module_utils._vms.io.consolidation import move_next, read_seats, require_privileges
from ..module_utils._vms.io.make_room import Job, plan_room
from ..module_utils._vms.room_demand import Demand, Request, demand_of, parse_request

MAKE_ROOM_FOR = {
    "vgpu_profile": {"type": "raw"},
    "vm_class": {"type": "raw"},
    "count": {"type": "int", "required": True},
}


def make_plan(done: list[Move], task: Task) -> Plan:
    """`done` outlives a plan: after a lost request, the next plan gets only what is left of `max_moves`."""
    scope, wanted = parse_scope(task.params), task.params["make_room_for"]
    name = optional_name(task.params["vgpu_profile"], "vgpu_profile")
    request = None if wanted is None else parse_request(wanted)
    limit = optional_number(task.params["max_moves"], "max_moves")
    timeout = whole_number(task.params["timeout"], "timeout", 1)
    if (name is None) == (request is None):
        raise InvalidInput("Give either vgpu_profile or make_room_for, but not both.")
    if scope.cluster is None:
        raise InvalidInput("cluster is required. Set it to the vSphere cluster whose VMs may move.")
    vcenter = open_vcenter(task)
    soap, (cluster,), refs = vcenter.soap, vcenter.inventory.clusters(scope), vcenter.inventory.hosts(scope)
    loads = read_loads(soap, refs)
    hosts = [load.host for load in loads]
    if request:
        job = Job(cluster, read_demand(vcenter, request, hosts, str(scope)), request.count, limit, timeout, done)
        return plan_room(vcenter, job, loads, task.check_mode)
    profile = possible_vgpu(name or "", hosts, str(scope))
    (subject,) = vgpu_subjects(soap, [profile])
    migration = read_migration(soap, [cluster.moid])[cluster.moid]
    held = consolidation.held_by_drs(migration)
    seats = consolidation.sparing_failover_hosts(read_seats(vcenter, subject, loads, held), migration)
    moves = consolidation.plan_moves(seats, None if limit is None else limit - len(done))
    require_privileges(soap, moves)
    before, after = consolidation.ends(moves)

    def apply(index: int) -> None:
        move_next(vcenter, subject, [move for move in moves[index:] if move.source == moves[index].source], timeout)
        done.append(moves[index])

    def confirm() -> dict[str, Any]:
        now = read_loads(soap, refs)
        where = {vm.moid: load.host.ref for load in now for vm in load.vms}
        require_nothing_left([str(move) for move in moves if where.get(move.vm.moid) == move.source])
        return consolidation.result(done, [consolidation.occupancy(load, profile, held) for load in now])

    return Plan(
        result=consolidation.result(moves, seats),
        steps=[Step([str(move)], partial(apply, index)) for index, move in enumerate(moves)],
        before=before,
        after=after,
        warnings=consolidation.warnings(moves, seats, migration),
        unmet=consolidation.unmet(moves, migration),
        confirm=confirm,
    )


def read_demand(vcenter: VCenter, request: Request, hosts: Sequence[Host], where: str) -> Demand:
    if request.vgpu_profile:
        profile = possible_vgpu(request.vgpu_profile, hosts, where)
        return demand_of(f"vGPU profile {profile}", [profile])
    classes = {item.name: item.devices for item in read_classes(vcenter.rest)}
    if request.vm_class not in classes:
        raise NotFound(f"There is no VM class '{request.vm_class}'.{near_names(str(request.vm_class), classes)}")
    devices = classes[request.vm_class]
    require_one_vm_can_hold(devices.vgpus, hosts)
    return demand_of(f"VM class {request.vm_class}", devices.vgpus, devices.directpath, list(map(str, devices.groups)))


def main() -> None:
    spec = vcenter_spec(
        vgpu_profile={"type": "raw"},
        make_room_for={"type": "dict", "options": MAKE_ROOM_FOR},
        max_moves={"type": "int"},
        timeout={"type": "int", "default": 1800},
    )
    run(spec, partial(make_plan, []))


if __name__ == "__main__":
    main()
