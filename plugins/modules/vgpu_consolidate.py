#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vgpu_consolidate
short_description: Gather one vGPU profile's VMs on the fewest hosts, or make room for more VMs
description:
  - With O(vgpu_profile), empties as many hosts of the profile's running VMs as the cluster's free slots allow, and
    chooses the hosts that take few vMotions. A VM moves only if its host ends up without VMs of this profile, and the
    profile on fewer hosts than before.
  - With O(make_room_for), looks for the fewest vMotions, of any profile, after which that many more VMs fit.
  - Check mode gives the plan. VMs move one at a time. Before each move the hosts are read again, and the task stops if
    the plan no longer holds.
  - A VM stays if it belongs to the Supervisor, has a passthrough device, a device group or several vGPUs, or has DRS
    switched off by an override.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
attributes:
  idempotent:
    details: With O(vgpu_profile) and O(max_moves), a further run goes on where the limit stopped the last.
options:
  vgpu_profile:
    description: The vGPU profile to gather, such as V(nvidia_l4-3b). Give either this or O(make_room_for).
    type: raw
  make_room_for:
    description:
      - The VMs that should fit in addition to those that run. If they fit already, nothing moves.
      - If no moves are found that make them fit, nothing moves. A real run then fails, and check mode returns
        RV(fits=false). Both give RV(short_by) and RV(would_help).
      - Room that vSphere 9 holds for reservations is neither counted nor used.
    type: dict
    version_added: 0.3.0
    suboptions:
      vgpu_profile:
        description: The one vGPU of each VM. Give either this or O(make_room_for.vm_class).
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
      - The most vMotions in this run. Without it there is no limit.
      - No host is freed only in part, and O(make_room_for) is never met only in part.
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
  - A VM in a rule that keeps VMs together or apart never moves. O(make_room_for) also keeps to the rules between VMs
    and hosts, which are otherwise left to vCenter.
  - Plans by vGPU slots alone. If vCenter refuses a move for memory, networks or a DRS rule, the task stops there.
  - Works on vSphere 7 and 8 too, with the estimate of M(gpuops.vsphere.dpp_capacity).
seealso:
  - module: gpuops.vsphere.dpp_capacity
  - module: gpuops.vsphere.vgpu_migration
"""

EXAMPLES = r"""
- name: See which hosts the desktops could give up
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

- name: Make room for two whole GPUs
  gpuops.vsphere.vgpu_consolidate:
    cluster: GPU Cluster
    make_room_for: {vgpu_profile: nvidia_l4-24c, count: 2}
"""

RETURN = r"""
moves:
  description: The VMs that moved, or in check mode would, in order.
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
    - Those with a VM that has to stay may still take VMs. Those in maintenance or out of reach take none.
    - With O(make_room_for), the hosts that do not count, because no VM can start on them.
  returned: success
  type: list
  elements: dict
fits:
  description: Whether the VMs of O(make_room_for) fit after RV(moves). Without it, this and the next four are null.
  returned: success, or if they do not fit
  type: bool
  version_added: 0.3.0
remaining_before:
  description: How many such VMs certainly fit before the moves.
  returned: success, or if they do not fit
  type: int
  version_added: 0.3.0
remaining_after:
  description: How many fit after them. Check mode gives the least that the plan ensures, and a real run reads it.
  returned: success, or if they do not fit
  type: int
  version_added: 0.3.0
short_by:
  description: How many of them do not fit even after the best moves that were found, or 0.
  returned: success, or if they do not fit
  type: int
  version_added: 0.3.0
would_help:
  description:
    - If they do not fit, the ways to more room, each with C(kind), C(message), C(vms) and C(hosts).
    - C(kind) is V(max_moves), V(power_off), V(mixed_size), V(reservations), V(hosts) or V(more_cards).
    - In C(vms), C(stays) says why a VM cannot move, or is null.
  returned: success, or if they do not fit
  type: list
  elements: dict
  version_added: 0.3.0
  sample:
    - kind: power_off
      message: Power off desktop-7.
      vms: [{name: desktop-7, moid: vm-42, stays: null}]
      hosts: []
unmet:
  description: In check mode, what is missing, each with C(kind), C(name) and C(message). A real run fails on it.
  returned: success
  type: list
  elements: dict
changes:
  description: What was changed, or in check mode would be, one readable line each.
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
    seats = read_seats(vcenter, subject, loads, held)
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
