#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: host_rollout_info
short_description: Plan the batches of an ESXi host rollout, and find the work left by an interrupted run
description:
  - This is the planning step of the role C(esxi_gpu). It splits the hosts that need a reboot into batches. A batch is a
    group of hosts that are in maintenance mode together, within O(max_unavailable).
  - The module reads each host's journal, which is the custom attribute C(gpuops.journal), to find the hosts that an
    interrupted rollout left in maintenance mode. These hosts form the first batch. If one of them is still rebooting or
    exiting maintenance mode, the module first waits for it.
  - The task fails if another running job has claimed a host in scope, or if O(max_unavailable) does not allow another
    host to go down. It also fails if a running VM would block a batch, if vSAN cannot spare a host, if vCenter cannot
    reboot a host, or if a privilege is missing.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.hosts
  - gpuops.vsphere.vcenter.journal
  - gpuops.vsphere.drain
  - gpuops.vsphere.drain.clusters
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
options:
  pending:
    description: The hosts in scope that have to go through maintenance mode, by name or MOID.
    type: raw
  max_unavailable:
    description:
      - How many hosts of a cluster may be unavailable at the same time, including hosts that are unavailable already.
    type: int
    default: 1
  pinned_vms:
    description:
      - What to do about running vGPU and passthrough VMs that cannot migrate. With V(fail), the task fails. With
        V(shutdown), they are listed in RV(outages), provided that VMware Tools runs in them.
    type: str
    choices: [fail, shutdown]
    default: fail
  vsan_mode:
    description: The data migration mode for vSAN's what-if check. If this is not set, vSAN keeps objects accessible.
    type: str
    choices: [ensure_object_accessibility, evacuate_all_data, no_action]
  assume_vgpu_migration:
    description: Plans as if M(gpuops.vsphere.vgpu_migration) had run with these options. Use this in check mode.
    type: dict
    suboptions:
      enabled:
        description: Whether vMotion of vGPU VMs will be allowed.
        type: bool
      drs_automation:
        description: Whether DRS will move vGPU VMs.
        type: bool
      stun_time_limit:
        description: The seconds of stun time that DRS will tolerate.
        type: int
  assume_hosts:
    description:
      - The C(hosts) results of M(gpuops.vsphere.gpu_driver), M(gpuops.vsphere.gpu_passthrough) and
        M(gpuops.vsphere.gpu_graphics), which describe each host as it will be after the rollout.
      - With this option, the task also fails if a running VM would have nowhere to run afterwards.
    type: list
    elements: dict
    version_added: 0.3.0
  timeout:
    description: Seconds to wait for a host that an interrupted run left rebooting.
    type: int
    default: 1800
"""

EXAMPLES = r"""
- name: Plan the reboot of three hosts, two at a time
  gpuops.vsphere.host_rollout_info:
    cluster: GPU Cluster
    pending: [esx01.example.com, esx02.example.com, esx03.example.com]
    max_unavailable: 2
  register: rollout
"""

RETURN = r"""
batches:
  description: The batches in order, each a list of hosts.
  returned: success
  type: list
  elements: list
  sample:
    - [{name: esx01.example.com, moid: host-10}, {name: esx02.example.com, moid: host-11}]
    - [{name: esx03.example.com, moid: host-12}]
hosts:
  description: All hosts in scope, each with C(name), C(moid), C(cluster) and C(cluster_moid).
  returned: success
  type: list
  elements: dict
interrupted:
  description: The hosts that have the journal entry of an unfinished rollout.
  returned: success
  type: list
  elements: dict
leftovers:
  description:
    - The hosts of RV(interrupted) that are in no batch. They are in service, but their journal entry still has to be
      cleared.
  returned: success
  type: list
  elements: dict
hosts_skipped:
  description:
    - The hosts of O(pending) that are unreachable, or that someone else put into maintenance mode. Each has C(name),
      C(moid) and C(reason).
  returned: success
  type: list
  elements: dict
outages:
  description:
    - The VMs that will be shut down, in the order of the batches.
    - C(change) is the VM's line in the C(changes) result of M(gpuops.vsphere.host_maintenance). A Kubernetes node is
      listed under the name of its VM.
    - A node that is drained first also has C(node), C(kubernetes_cluster), C(drained) and C(pods_losing_data), which
      lists the pods whose C(emptyDir) volumes are deleted.
  returned: success
  type: list
  elements: dict
  sample:
    - name: trainer
      moid: vm-42
      host: esx03.example.com
      host_moid: host-12
      supervisor_managed: false
      change: "esx03.example.com: shut down trainer"
migrations:
  description:
    - The running VMs that DRS will migrate off the hosts. Each has the same keys as an entry of RV(vms_off). A VM may
      migrate more than once.
    - With O(drain_nodes), a node of O(kubernetes_clusters) also has C(node) and C(kubernetes_cluster).
  returned: success
  type: list
  elements: dict
  version_added: 0.3.0
drained:
  description: The hosts of RV(interrupted) whose Kubernetes nodes may still be cordoned.
  returned: success
  type: list
  elements: dict
  version_added: 0.3.0
vms_off:
  description:
    - The VMs that are off because this collection evacuated these hosts, each with C(name), C(moid), C(host),
      C(host_moid) and C(supervisor_managed).
    - A failure also names them in its message. The value is null if vCenter could not be asked after the failure.
  returned: success, and failure once the hosts are found
  type: list
  elements: dict
query_result:
  description: The result of O(query), or null if O(query) is not set.
  returned: success
  type: raw
"""

from dataclasses import replace
from functools import partial

from ..module_utils._core.errors import PreconditionFailed
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.io.waiting import wait_until
from ..module_utils._core.plan import Plan
from ..module_utils._core.text import name_list, whole_number
from ..module_utils._drain.io.drains import Drains, drain_spec
from ..module_utils._rollout.batches import left_behind, plan_rollout, still_moving
from ..module_utils._rollout.evacuation import assuming, require_tools
from ..module_utils._rollout.io.evacuation import check_batches
from ..module_utils._rollout.io.maintenance import naming_vms_off, read_peers, read_status
from ..module_utils._rollout.io.pinned_vms import read_moves, read_vms_off
from ..module_utils._rollout.maintenance import HostStatus, doubt, refuse_live_jobs, why_foreign
from ..module_utils._rollout.outlook import parse_outlook
from ..module_utils._rollout.reboot import require_rebootable
from ..module_utils._rollout.resync import VSAN_MODES
from ..module_utils._vcenter.host import skipped
from ..module_utils._vcenter.inventory import parse_write_scope
from ..module_utils._vcenter.io.options import host_spec, journal_spec
from ..module_utils._vcenter.io.session import current_run, open_vcenter


def make_plan(task: Task) -> Plan:
    scope = parse_write_scope(task.params)
    names = name_list(task.params["pending"], "pending")
    limit = whole_number(task.params["max_unavailable"], "max_unavailable", 1)
    timeout = whole_number(task.params["timeout"], "timeout", 1)
    outlook = parse_outlook(task.params["assume_hosts"])
    vcenter = open_vcenter(task)
    refs = vcenter.inventory.hosts(scope)
    pending = {host.moid for host in vcenter.inventory.hosts(replace(scope, hosts=names))} if names else set()
    this_run = current_run(task, vcenter, "rollout")
    task.enter(naming_vms_off(vcenter, refs))

    def read() -> list[HostStatus]:
        found = read_status(vcenter, refs)
        refuse_live_jobs(found, this_run)
        return found

    hosts = wait_until(read, lambda found: still_moving(found, this_run), "the hosts of an interrupted run", timeout)
    assume = partial(assuming, **task.params["assume_vgpu_migration"] or {})
    doubts = [f"{host.name} is {why_foreign(host, this_run)}." for host in hosts if doubt(host, this_run)]
    drains = Drains(task, vcenter.soap)
    try:
        rollout = plan_rollout(hosts, read_peers(vcenter, hosts) if pending else [], pending, limit, this_run)
        going = [host for batch in rollout.batches for host in batch]
        require_rebootable([host for host in going if host.moid in pending])
        takedown = check_batches(
            vcenter,
            rollout.batches,
            task.params["pinned_vms"],
            assume,
            task.params["vsan_mode"],
            is_node=drains.is_node,
            outlook=outlook,
        )
        stopping = [(host.ref, vm) for host in going for vm in takedown.stop[host.moid]]
        drains.check(stopping)
    except PreconditionFailed as error:
        error.message += left_behind(hosts, this_run) + "".join(f" {text}" for text in doubts)
        raise
    # After an interrupted run, Tools may be missing only because the guest is half-way down or up.
    if not rollout.interrupted:
        require_tools(vm for vms in takedown.stop.values() for vm in vms)
    return Plan(
        {
            "batches": [[host.ref.identity() for host in batch] for batch in rollout.batches],
            "hosts": [
                {
                    **ref.identity(),
                    "cluster": ref.cluster_name,
                    "cluster_moid": ref.cluster.moid if ref.cluster else None,
                }
                for ref in refs
            ],
            "interrupted": [host.ref.identity() for host in rollout.interrupted],
            "leftovers": [host.ref.identity() for host in rollout.leftovers],
            "hosts_skipped": [skipped(host, why_foreign(host, this_run)) for host in rollout.held],
            "outages": [drains.outage_row(*item) for item in stopping],
            "migrations": drains.migration_rows(read_moves(vcenter.soap, going, takedown.stop)),
            "drained": [host.ref.identity() for host in rollout.interrupted if host.entry and host.entry.drained],
            "vms_off": read_vms_off(vcenter, rollout.interrupted),
        },
        warnings=[*doubts, *takedown.notes],
    )


def main() -> None:
    spec = host_spec(
        **journal_spec(),
        **drain_spec(),
        pending={"type": "raw"},
        pinned_vms={"type": "str", "choices": ["fail", "shutdown"], "default": "fail"},
        assume_vgpu_migration={
            "type": "dict",
            "options": {
                "enabled": {"type": "bool"},
                "drs_automation": {"type": "bool"},
                "stun_time_limit": {"type": "int"},
            },
        },
        assume_hosts={"type": "list", "elements": "dict"},
        vsan_mode={"type": "str", "choices": list(VSAN_MODES)},
        max_unavailable={"type": "int", "default": 1},
        timeout={"type": "int", "default": 1800},
    )
    run(spec, make_plan, query_key="batches")


if __name__ == "__main__":
    main()
