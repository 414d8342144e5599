#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vgpu_consolidate
short_description: Gather the VMs of one vGPU profile on the fewest hosts
description:
  - Empties as many hosts of the profile's running VMs as the cluster's free slots allow, and chooses the hosts that
    take few vMotions. Check mode gives the plan.
  - A VM moves only if its host ends up without VMs of this profile, and the profile on fewer hosts than before.
  - VMs move one at a time. Before each move the hosts are read again, and the task stops if the VM's host can no longer
    be emptied as planned.
  - A VM stays, and so do the others on its host, if it belongs to the Supervisor, has a passthrough device or several
    vGPUs, or has DRS switched off by an override.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
attributes:
  idempotent:
    details: With O(max_moves), a further run goes on where the limit stopped the last.
options:
  vgpu_profile:
    description: The vGPU profile, such as V(nvidia_l4-3b).
    type: raw
    required: true
  max_moves:
    description: The most vMotions in this run. A host is emptied whole or not at all. Without it there is no limit.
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
  - A VM in a rule that keeps VMs together or apart never moves. Rules between VMs and hosts are left to vCenter.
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
  description: The hosts that these moves leave without VMs of the profile. C(other_vgpu_vms) counts the vGPU VMs left.
  returned: success
  type: list
  elements: dict
  sample: [{name: vdi02.example.com, moid: host-21, other_vgpu_vms: 0}]
hosts_skipped:
  description:
    - The hosts that cannot be emptied, each with C(name), C(moid) and C(reason).
    - Those with a VM that has to stay may still take VMs. Those in maintenance or out of reach take none.
  returned: success
  type: list
  elements: dict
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

from functools import partial
from typing import Any

from ..module_utils._capacity.io.capacity import read_loads, vgpu_subjects
from ..module_utils._core.errors import InvalidInput
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step, require_nothing_left
from ..module_utils._core.text import one_name, optional_number, whole_number
from ..module_utils._gpu.host_support import possible_vgpu
from ..module_utils._hosts.io.vgpu_migration import read_migration
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter
from ..module_utils._vms import consolidation
from ..module_utils._vms.consolidation import Move
from ..module_utils._vms.io.consolidation import move_next, read_seats, require_privileges


def make_plan(done: list[Move], task: Task) -> Plan:
    """`done` outlives a plan: after a lost request, the next plan gets only what is left of `max_moves`."""
    scope, name = parse_scope(task.params), one_name(task.params["vgpu_profile"], "vgpu_profile")
    limit = optional_number(task.params["max_moves"], "max_moves")
    timeout = whole_number(task.params["timeout"], "timeout", 1)
    if scope.cluster is None:
        raise InvalidInput("Name the cluster whose VMs may move: give cluster.")
    vcenter = open_vcenter(task)
    soap, (cluster,), refs = vcenter.soap, vcenter.inventory.clusters(scope), vcenter.inventory.hosts(scope)
    loads = read_loads(soap, refs)
    profile = possible_vgpu(name, [load.host for load in loads], str(scope))
    (subject,) = vgpu_subjects(soap, [profile])
    migration = read_migration(soap, [cluster.moid])[cluster.moid]
    held = consolidation.held_by_drs(migration)
    seats = read_seats(vcenter, subject, loads, held)
    moves = consolidation.plan_moves(seats, None if limit is None else limit - len(done))
    require_privileges(soap, moves)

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
        before=consolidation.placement((move.vm, move.source) for move in moves),
        after=consolidation.placement((move.vm, move.destination) for move in moves),
        warnings=consolidation.warnings(moves, seats, migration),
        unmet=consolidation.unmet(moves, migration),
        confirm=confirm,
    )


def main() -> None:
    spec = vcenter_spec(
        vgpu_profile={"type": "raw", "required": True},
        max_moves={"type": "int"},
        timeout={"type": "int", "default": 1800},
    )
    run(spec, partial(make_plan, []))


if __name__ == "__main__":
    main()
