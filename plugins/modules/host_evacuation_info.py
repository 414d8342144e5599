#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: host_evacuation_info
short_description: Check whether ESXi hosts can be evacuated for maintenance, and list what blocks them
description:
  - Checks each host as if only that host entered maintenance mode now, and lists each running VM that DRS would not
    migrate.
  - The module checks devices, vGPU migration and its stun time, DRS automation, free GPU capacity, host drivers, HA's
    failover hosts and vSAN. It uses DRS's own simulation to check CPU, memory, affinity rules and HA's reserve.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.hosts
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
options:
  drs_check:
    description:
      - Whether to run DRS's simulation. This takes one request for each host that has VMs to migrate, and changes
        nothing.
      - It needs the privilege C(Host.Config.Maintenance). Without the privilege, the check is skipped and C(notes) says
        so.
    type: bool
    default: true
    version_added: 0.3.0
  driver_packages:
    description:
      - Whether to read the hosts' package lists before vSphere 9.1, so that a host with an older NVIDIA driver does not
        count as a destination for vGPU VMs. This takes at most one request for each vGPU host.
      - It needs the privilege C(Host.Config.Image). Without the privilege, the check is skipped and C(notes) says so.
    type: bool
    default: true
    version_added: 0.3.0
  vsan_check:
    description:
      - Whether to run vSAN's what-if check. This starts one task for each host of a vSAN cluster, and changes nothing.
      - Without the check, C(can_evacuate) is never true for a host of a vSAN cluster.
    type: bool
    default: true
  vsan_mode:
    description: The data migration mode for vSAN's what-if check. If this is not set, vSAN keeps objects accessible.
    type: str
    choices: [ensure_object_accessibility, evacuate_all_data, no_action]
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
    - The hosts in scope. If vCenter cannot reach or read a host, C(can_evacuate) and C(blockers) are null.
    - C(can_evacuate) is also null if nothing blocks the host, but the free GPU capacity or the answer of DRS or vSAN is
      not known.
    - A blocker's C(reason) is V(passthrough), V(unknown_device), V(not_connected) (a running VM that is orphaned or
      inaccessible), V(powered_off_for_maintenance), V(no_other_host), V(vgpu_migration_off), V(drs_not_automated),
      V(no_drs_opt_in), V(stun_time), V(no_room), V(older_driver), V(drs_refuses) or V(vsan). C(vm) is null if the
      blocker is vSAN, or if DRS reports a problem of the whole cluster.
    - C(pinned) is true if C(pinned_vms=shutdown) would shut the VM down.
    - C(notes) lists what could not be checked, and how much HA's admission control reserves.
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
          remedy: "Power it off, or set esxi_gpu_pinned_vms: shutdown (in a module, pinned_vms)."
          pinned: true
      notes: []
query_result:
  description: The result of O(query), or null if O(query) is not set.
  returned: success
  type: raw
"""

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._rollout.io.drs import ask_drs
from ..module_utils._rollout.io.evacuation import read_evacuations, with_storage
from ..module_utils._rollout.io.resync import read_storage
from ..module_utils._rollout.resync import VSAN_MODES
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.host import survey_host_states
from ..module_utils._vcenter.io.options import host_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    scope = parse_scope(task.params)
    vcenter = open_vcenter(task)
    hosts = survey_host_states(vcenter.soap, vcenter.inventory.hosts(scope))
    in_service = [host.ref for host in hosts if host.reachable and not host.in_maintenance]
    storage = read_storage(vcenter.soap, in_service, task.params["vsan_mode"], task.params["vsan_check"])
    evacuations = read_evacuations(vcenter, [[host] for host in hosts], list_packages=task.params["driver_packages"])
    if task.params["drs_check"]:
        evacuations = ask_drs(vcenter.soap, evacuations, [[ref.moid] for ref in in_service])
    return Plan({"hosts": [item.row() for item in with_storage(evacuations, storage)]})


def main() -> None:
    spec = host_spec(
        drs_check={"type": "bool", "default": True},
        driver_packages={"type": "bool", "default": True},
        vsan_check={"type": "bool", "default": True},
        vsan_mode={"type": "str", "choices": list(VSAN_MODES)},
    )
    run(spec, make_plan, query_key="hosts")


if __name__ == "__main__":
    main()
