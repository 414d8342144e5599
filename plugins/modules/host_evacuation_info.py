#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: host_evacuation_info
short_description: Tell whether ESXi hosts can be emptied for maintenance, and what stands in the way
description:
  - Judges each host as if it alone went into maintenance mode now, and names each running VM that DRS would not move.
  - It knows about devices, vGPU migration, DRS automation and free GPUs. It does not judge CPU, memory, affinity rules,
    networks, datastores or vSAN, so a host that it passes can still stall.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.hosts
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
seealso:
  - module: gpuops.vsphere.host_maintenance
  - module: gpuops.vsphere.vgpu_migration
"""

EXAMPLES = r"""
- name: List what would block a rollout
  gpuops.vsphere.host_evacuation_info:
    cluster: GPU Cluster
    query: "[].blockers[].[vm.name, detail, remedy]"
  register: blockers
"""

RETURN = r"""
hosts:
  description:
    - The hosts in scope. For one that vCenter cannot reach, C(can_evacuate) and C(blockers) are null.
    - A blocker's C(reason) is V(passthrough), V(no_other_host), V(vgpu_migration_off), V(drs_not_automated),
      V(no_drs_opt_in) or V(no_room). C(pinned) tells whether C(pinned_vms=shutdown) would stop that VM.
    - C(notes) name the VMs that the Supervisor stops by itself, and those for which free GPUs cannot be told.
  returned: success
  type: list
  elements: dict
  sample:
    - name: esx01.example.com
      moid: host-10
      state: connected
      can_evacuate: false
      blockers:
        - vm: {name: render-1, moid: vm-42}
          reason: passthrough
          detail: a VM with a passthrough device cannot vMotion
          remedy: Power it off, or set pinned_vms to shutdown.
          pinned: true
      notes: []
query_result:
  description: The answer to O(query), or null without one.
  returned: success
  type: raw
"""

from ..module_utils._domain.inventory import parse_scope
from ..module_utils._domain.plan import Plan
from ..module_utils._options import host_spec
from ..module_utils._runner import Task, run
from ..module_utils._session import open_vcenter
from ..module_utils._vsphere.evacuation import read_evacuations
from ..module_utils._vsphere.host import read_host_states


def make_plan(task: Task) -> Plan:
    scope = parse_scope(task.params)
    vcenter = open_vcenter(task)
    hosts = read_host_states(vcenter.soap, vcenter.inventory.hosts(scope))
    return Plan({"hosts": [item.row() for item in read_evacuations(vcenter, [[host] for host in hosts])]})


def main() -> None:
    run(host_spec(), make_plan, query_key="hosts")


if __name__ == "__main__":
    main()
