#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: host_maintenance
short_description: Put ESXi hosts into maintenance mode, and take them out of it
description:
  - Before a host enters maintenance mode, the module records this in the host's journal, which is the custom attribute
    C(gpuops.journal). Any later run, from any machine, can then distinguish these hosts from hosts that someone else is
    working on. An entry applies to one maintenance window, which vCenter's events have to confirm.
  - The task fails before it changes anything if a privilege is missing, or if a running VM would block the evacuation
    of a host. M(gpuops.vsphere.host_evacuation_info) makes the same evacuation check.
  - In a vSAN cluster, each host first waits until vSAN has finished resynchronising, and has to pass vSAN's what-if
    check.
  - Several hosts enter maintenance mode in parallel, except in a vSAN cluster, where they enter one after another. If a
    host has not entered within O(timeout), vCenter's task is cancelled and the host stays in service.
  - If a host refuses to exit maintenance mode, as it may just after a boot, the module retries for two minutes.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.on_unreachable
  - gpuops.vsphere.vcenter.journal
  - gpuops.vsphere.drain
  - gpuops.vsphere.drain.clusters
  - gpuops.vsphere.attributes
options:
  esxi_hostname:
    description: One host or a list of hosts, by name (in any letter case) or MOID.
    type: raw
    required: true
  state:
    description:
      - V(present) puts the host into maintenance mode. If someone else has done that already, the module does not take
        the host over.
      - V(absent) takes the host out of maintenance mode. If this collection did not put the host there, you have to set
        O(take_over). Nodes that were drained for the host are uncordoned once they are Ready and offer their GPUs, even
        without O(drain_nodes).
      - V(released) does not change the host. It only ends this run's lease in the journal, so that the next run does
        not have to wait for the lease.
    type: str
    choices: [present, absent, released]
    default: present
  purpose:
    description:
      - With V(maintenance), the host stays in maintenance mode until a task takes it out.
      - With V(rollout), this run intends to bring the host back. If the run is killed, the next run of the role
        C(esxi_gpu) does so. A rollout refuses a host that is in maintenance mode for any other reason, even with
        O(take_over).
    type: str
    choices: [maintenance, rollout]
    default: maintenance
  max_unavailable:
    description:
      - The task fails if more than this many hosts of a cluster would be unavailable. Hosts that are already in
        maintenance mode, entering it or unreachable count too. If this is not set, there is no limit.
    type: int
  pinned_vms:
    description:
      - What to do about running vGPU and passthrough VMs that cannot migrate to another host.
      - With V(fail), the task fails before it changes anything.
      - With V(shutdown), the module asks each guest to shut down, and records this in the VM's journal. It never cuts
        the power. O(state=absent) starts exactly those VMs again.
      - A VM that the Supervisor manages is stopped only if it is a node of O(kubernetes_clusters) and O(drain_nodes) is
        set. vSphere itself powers off a VM that has the setting C(maintenance.vm.evacuation.poweroff), and such a VM
        also needs V(shutdown).
    type: str
    choices: [fail, shutdown]
    default: fail
  planned_outages:
    description:
      - The MOIDs of the only VMs that may be shut down, such as the VMs in the C(outages) result of
        M(gpuops.vsphere.host_rollout_info). If the other hosts do not have capacity for all vGPU VMs, these VMs are the
        ones that are shut down.
      - If any other VM would have to be shut down, the task fails before it changes anything.
    type: list
    elements: str
  drain_timeout:
    description:
      - Seconds to wait for the pods of one node to be evicted, including any wait for their PodDisruptionBudgets.
      - After that time, the task fails and names the pods. The node is uncordoned, and the host stays in service.
    type: int
    default: 900
    version_added: 0.3.0
  vsan_mode:
    description: What vSAN does with the host's data. If this is not set, vSAN keeps the objects accessible.
    type: str
    choices: [ensure_object_accessibility, evacuate_all_data, no_action]
  timeout:
    description:
      - Seconds to wait for each host to enter or exit maintenance mode. The same limit applies separately to the wait
        for vSAN's resync and to the wait for drained nodes.
    type: int
    default: 3600
notes:
  - Needs the privileges C(Host.Config.Maintenance) and C(Global.SetCustomField). Entering maintenance mode also needs
    C(Global.ManageCustomFields) on the vCenter. Shutting down VMs needs C(VirtualMachine.Interact.PowerOff) and
    C(VirtualMachine.Interact.PowerOn).
seealso:
  - module: gpuops.vsphere.host_reboot
"""

EXAMPLES = r"""
- name: Enter maintenance mode, unless another host of the cluster is unavailable
  gpuops.vsphere.host_maintenance:
    esxi_hostname: esx03.example.com
    max_unavailable: 1

- name: Exit maintenance mode
  gpuops.vsphere.host_maintenance:
    esxi_hostname: esx03.example.com
    state: absent
"""

RETURN = r"""
hosts:
  description:
    - The hosts. C(managed) is true if the journal shows that this collection put the host into maintenance mode.
  returned: success
  type: list
  elements: dict
  sample:
    - {name: esx03.example.com, moid: host-12, in_maintenance: true, managed: true}
hosts_skipped:
  description: The hosts in scope that were skipped, each with C(name), C(moid) and C(reason).
  returned: success
  type: list
  elements: dict
outages:
  description:
    - The VMs that this task shut down or had vSphere power off, or would in check mode. They are also returned after a
      failure.
    - C(change) is the VM's line in RV(changes). A Kubernetes node is listed under the name of its VM.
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
    - The running VMs that DRS migrated off the hosts, or would in check mode. Each has the same keys as an entry of
      RV(vms_off).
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
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from ..module_utils._core.errors import GpuopsError
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step
from ..module_utils._core.text import listing, optional_number, whole_number
from ..module_utils._drain.io.drains import Drains, drain_spec
from ..module_utils._drain.nodes import return_line
from ..module_utils._rollout import maintenance
from ..module_utils._rollout.evacuation import vm_row
from ..module_utils._rollout.io.evacuation import check_batches
from ..module_utils._rollout.io.maintenance import (
    enter_maintenance,
    leave_maintenance,
    naming_vms_off,
    read_outages,
    read_peers,
    read_status,
    release_lease,
)
from ..module_utils._rollout.io.pinned_vms import read_marked_vms, read_moves, read_vms_off
from ..module_utils._rollout.io.resync import read_nodes
from ..module_utils._rollout.maintenance import HostStatus
from ..module_utils._rollout.resync import VSAN_MODES
from ..module_utils._vcenter.host import require_settled, split_reachable
from ..module_utils._vcenter.inventory import parse_named_hosts
from ..module_utils._vcenter.io.journal import Lease
from ..module_utils._vcenter.io.options import host_write_spec, journal_spec
from ..module_utils._vcenter.io.session import current_run, open_vcenter
from ..module_utils._vcenter.io.vcenter import VCenter
from ..module_utils._vcenter.io.vm import read_vms
from ..module_utils._vcenter.journal import CONTRARY, Run
from ..module_utils._vcenter.vm import Vm

Stops = dict[str, list[Vm]]


def entering(
    task: Task, vcenter: VCenter, hosts: list[HostStatus], this_run: Run, drains: Drains
) -> tuple[list[Step], Stops]:
    params = task.params
    going = [host for host in hosts if not host.in_maintenance]
    budget = maintenance.Budget(going, params["max_unavailable"]) if params["max_unavailable"] and going else None
    if budget:
        maintenance.check_budget(going, read_peers(vcenter, going), budget.limit, this_run)
    takedown = check_batches(
        vcenter,
        [going],
        params["pinned_vms"],
        vsan_mode=params["vsan_mode"],
        planned=params["planned_outages"],
        is_node=drains.is_node,
    )
    drains.check([(host.ref, vm) for host in going for vm in takedown.stop[host.moid]])
    for note in takedown.notes:
        task.warn(note)
    to_ask = [vm for vms in takedown.stop.values() for vm in vms if not vm.supervisor_managed]
    if without_tools := listing(vm.name for vm in to_ask if not vm.tools_running):
        task.warn(
            f"VMware Tools is not running in {without_tools}. Unless it starts, the VM cannot be shut down and its "
            "host stays in service."
        )
    entered, outages = list[Lease](), task.enter(returned_on_failure("outages"))

    def stop_lines(host: HostStatus, vms: Sequence[Vm]) -> list[str]:
        return [drains.outage_row(host.ref, vm)["change"] for vm in vms]

    def enter(host: HostStatus, stop: Sequence[Vm]) -> None:
        try:
            enter_maintenance(
                vcenter, host, this_run, params["vsan_mode"], params["timeout"], stop, entered, budget, drains
            )
        except GpuopsError as error:
            with suppress(GpuopsError):
                went = {vm.moid for vm in read_outages(vcenter, host, stop)} | drains.stopped
                down = read_vms(vcenter.soap, (vm.moid for vm in stop if vm.moid in went))
                outages.extend(drains.outage_row(host.ref, vm) for vm in down)
                drained = [drains.drain_line(host.ref, vm) for vm in stop if vm.moid in drains.drained - went]
                back = [f"{host.name}: start {vm.name}" for vm in down if vm.running and not vm.supervisor_managed]
                error.result["changes"] = drained + stop_lines(host, down) + back
            raise
        outages.extend(drains.outage_row(host.ref, vm) for vm in stop)

    def step(host: HostStatus, stop: Sequence[Vm]) -> Step:
        return Step(stop_lines(host, stop) + maintenance.changes(host, "present", this_run), partial(enter, host, stop))

    return [step(host, takedown.stop.get(host.moid, [])) for host in hosts], takedown.stop


@contextmanager
def returned_on_failure(key: str) -> Iterator[list[dict[str, Any]]]:
    rows: list[dict[str, Any]] = []
    try:
        yield rows
    except GpuopsError as error:
        error.result[key] = rows + error.result.get(key, [])
        raise


def leaving(
    task: Task, vcenter: VCenter, hosts: list[HostStatus], this_run: Run, drains: Drains
) -> tuple[list[Step], Stops]:
    def to_do(host: HostStatus) -> list[str]:
        starts = [
            f"{host.name}: keep {vm.name} off, because someone else has started and stopped it since"
            if entry.evidence == CONTRARY
            else f"{host.name}: start {vm.name}"
            for vm, entry in read_marked_vms(vcenter, [host] if host.entry else [])
            if not vm.running
        ]
        nodes = [return_line(host.name)] if host.entry and host.entry.drained else []
        return maintenance.changes(host, "absent", this_run) + starts + nodes

    def leave(host: HostStatus, lines: list[str]) -> None:
        try:
            leave_maintenance(vcenter, host, this_run, task.params["timeout"], drains)
        except GpuopsError as error:
            with suppress(GpuopsError):
                left = to_do(read_status(vcenter, [host.ref])[0])
                error.result["changes"] = [line for line in lines if line not in left]
            raise

    return [Step(lines, partial(leave, host, lines)) for host, lines in zip(hosts, map(to_do, hosts))], {}


def releasing(
    task: Task, vcenter: VCenter, hosts: list[HostStatus], this_run: Run, drains: Drains
) -> tuple[list[Step], Stops]:
    return [
        Step(maintenance.changes(host, "released", this_run), partial(release_lease, vcenter, host)) for host in hosts
    ], {}


def make_plan(task: Task) -> Plan:
    params, state = task.params, task.params["state"]
    scope = parse_named_hosts(params)
    whole_number(params["timeout"], "timeout", 1)
    whole_number(params["drain_timeout"], "drain_timeout", 1)
    optional_number(params["max_unavailable"], "max_unavailable", 1)
    vcenter = open_vcenter(task)
    refs = vcenter.inventory.hosts(scope)
    task.enter(naming_vms_off(vcenter, refs))
    in_scope = read_status(vcenter, refs)
    hosts, left_out = in_scope, list[dict[str, Any]]()
    this_run = current_run(task, vcenter, params["purpose"])
    if state != "released":
        hosts, left_out = split_reachable(hosts, params["on_unreachable"])
        maintenance.refuse_live_jobs(hosts, this_run)
    to_write = [host for host in hosts if maintenance.changes(host, state, this_run)]
    make_steps = {"present": entering, "absent": leaving, "released": releasing}[state]
    expected = [maintenance.host_row(host, this_run, state if host in to_write else None) for host in hosts]
    drains = Drains(task, vcenter.soap)
    steps, stops = make_steps(task, vcenter, to_write, this_run, drains)
    moving = read_moves(vcenter.soap, to_write, stops) if state == "present" else []
    stopping = [(host.ref, vm) for host in to_write for vm in stops.get(host.moid, ())]
    staying_off = read_vms_off(vcenter, [host for host in in_scope if state != "absent" or host not in to_write])

    def confirm() -> dict[str, Any]:
        again = read_status(vcenter, refs)
        ours = [host for host in again if host.ref in {planned.ref for planned in hosts}]
        for host in ours if state != "released" else ():
            require_settled(host, maintenance.changes(host, state, this_run))
        return {
            "hosts": [maintenance.host_row(host, this_run) for host in ours],
            "vms_off": read_vms_off(vcenter, again),
        }

    # vSAN's check takes one host, and counts only the hosts that are out already.
    in_turn = state == "present" and len(to_write) > 1 and read_nodes(vcenter.soap, [host.ref for host in to_write])
    return Plan(
        result={
            "hosts": expected,
            "hosts_skipped": left_out,
            "outages": [drains.outage_row(*item) for item in stopping],
            "migrations": [vm_row(*item) for item in moving],
            "vms_off": staying_off + [vm_row(*item) for item in stopping],
        },
        steps=steps,
        in_parallel=not in_turn,
        before={"hosts": [maintenance.host_row(host, this_run) for host in hosts]},
        after={"hosts": expected},
        confirm=confirm,
    )


def main() -> None:
    spec = host_write_spec(
        **journal_spec(),
        **drain_spec(),
        drain_timeout={"type": "int", "default": 900},
        esxi_hostname={"type": "raw", "required": True},
        state={"type": "str", "choices": ["present", "absent", "released"], "default": "present"},
        purpose={"type": "str", "choices": ["maintenance", "rollout"], "default": "maintenance"},
        pinned_vms={"type": "str", "choices": ["fail", "shutdown"], "default": "fail"},
        planned_outages={"type": "list", "elements": "str"},
        max_unavailable={"type": "int"},
        vsan_mode={"type": "str", "choices": list(VSAN_MODES)},
        timeout={"type": "int", "default": 3600},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
