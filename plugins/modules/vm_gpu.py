#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vm_gpu
short_description: Set the vGPU and Dynamic DirectPath IO devices of a VM
description:
  - Gives an ordinary VM exactly the listed devices of each kind. If you omit an option, the devices of that kind are
    not changed. Devices that are bound to one PCI address are never changed.
  - The module reserves all memory of a VM that has such a device.
  - It enables 64-bit MMIO for a VM with a whole GPU, a compute (C series) vGPU or a vGPU above 16 GB. It does the same
    for a VM with at least 32 GB of memory and any vGPU of a GPU above 16 GB. The MMIO size is at least NVIDIA's figure
    for the GPU. The module never lowers the memory reservation or the MMIO size.
  - Several vGPUs have to be of one board type and one series, and on ESXi 7 each has to be a whole GPU.
  - A VM that is off and already has the right devices gets these settings only if it could not start without them. A
    running VM with the right devices is not changed.
  - Firmware and hardware version are never changed. Dynamic DirectPath IO needs hardware version 17, and 64-bit MMIO
    needs EFI.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
options:
  name:
    description: The name of the VM. If several VMs have this name, also set O(datacenter) or O(cluster).
    type: raw
  moid:
    description: The VM's managed object id, such as V(vm-42). If you also set O(name), both have to match.
    type: str
  vgpus:
    description:
      - The exact list of vGPU profiles, such as V(nvidia_l4-12c), in any letter case.
      - List a profile twice for two vGPUs. V([]) removes all vGPUs.
    type: raw
  directpath_devices:
    description:
      - The exact list of Dynamic DirectPath IO devices, which can be NICs or GPUs. V([]) removes them all.
      - You can give just the value of C(device) as a string, and a single entry without a list.
    type: raw
    suboptions:
      device:
        description:
          - A hexadecimal C(vendor:device), such as V(15b3:101d).
          - A PCI address (in quotes) or the name that vCenter shows is looked up on the hosts of the VM's cluster.
        type: raw
        required: true
      label:
        description: Use only devices that have this hardware label.
        type: raw
      count:
        description: How many of these devices the VM gets, up to 64. The default is one.
        type: int
  device_groups:
    description:
      - The exact list of vendor device groups, such as V(Nvidia:2@grid_a100d-80c%NVLink), in any letter case. List a
        group twice to get two. V([]) removes all groups. GPUs have NVLink between them only if they form a group.
      - If you set this option, O(vgpus) and O(directpath_devices) list only the devices outside the groups. If you
        omit it, the VM keeps its groups, and those two options have to include the devices in the groups.
      - Needs ESXi 8.0 and hardware version 20. You can add only a group that a host of the VM's cluster offers.
    type: raw
    version_added: 0.3.0
  allow_shutdown:
    description:
      - Shut a running VM down through VMware Tools, change it, and start it again. It is never powered off by force.
      - If there is certainly no free capacity for the new devices, the task fails and the VM keeps running. If vCenter
        refuses the change or the start, the module starts the VM with its previous devices.
    type: bool
    default: false
  check_hosts:
    description:
      - What to do if you add a device, but no single host of the VM's cluster has all of the VM's devices active.
    type: str
    choices: [fail, warn, skip]
    default: fail
  timeout:
    description: Seconds to wait for each of the shutdown, the change and the start.
    type: int
    default: 600
  take_over:
    description:
      - Continue even though the VM's journal entry says that another job is changing the VM. Set this only if you are
        sure that the other job has died. You can also wait until its lease ends, ten minutes after its last renewal.
    type: bool
    default: false
  run_id:
    description:
      - The id of this job in the journal. By default, all tasks of one playbook run share one id.
    type: str
notes:
  - Needs the privileges C(VirtualMachine.Config.AddRemoveDevice), C(VirtualMachine.Config.Resource) and
    C(VirtualMachine.Config.AdvancedConfig) on the VM.
  - O(allow_shutdown) also needs C(VirtualMachine.Interact.PowerOff), C(VirtualMachine.Interact.PowerOn),
    C(Global.SetCustomField), and once for the vCenter C(Global.ManageCustomFields).
  - Before a shutdown, the module writes a journal entry to the VM's custom attribute C(gpuops.journal). If the job
    dies, the next run of this module on the VM starts the VM again.
  - Templates, suspended VMs and VMs that the Supervisor or another extension manages are refused.
seealso:
  - module: gpuops.vsphere.gpu_vm_pool
  - module: gpuops.vsphere.vm_class_pci
"""

EXAMPLES = r"""
- name: Give a VM half an L4, in place of any other vGPU
  gpuops.vsphere.vm_gpu:
    name: compute-1
    vgpus: [nvidia_l4-12c]
    allow_shutdown: true

- name: Give a VM two whole GPUs and an RDMA NIC
  gpuops.vsphere.vm_gpu:
    name: trainer
    cluster: GPU Cluster
    directpath_devices:
      - device: "10de:20b5"
        count: 2
      - device: "15b3:101d"
        label: rdma

- name: Give a VM two GPUs that NVLink joins, in place of its vGPU
  gpuops.vsphere.vm_gpu:
    name: trainer
    vgpus: []
    device_groups: ["Nvidia:2@grid_a100d-80c%NVLink"]

- name: Take the vGPU away
  gpuops.vsphere.vm_gpu:
    moid: vm-42
    vgpus: []
"""

RETURN = r"""
vm:
  description:
    - The VM. C(vgpus), C(directpath_devices) and C(device_groups) together are valid as input.
    - C(power_state) is C(running), C(stopped) or C(suspended). C(mmio_size_gb) is null while 64-bit MMIO is off.
    - C(unknown_devices) lists the devices whose type is newer than the installed pyvmomi. They are never changed.
  returned: success
  type: dict
  sample:
    name: compute-1
    moid: vm-42
    host: esx01.example.com
    power_state: running
    vgpus: [nvidia_l4-12c]
    directpath_devices: []
    device_groups: []
    memory_reserved: true
    mmio_size_gb: 64
    unknown_devices: []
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

from dataclasses import replace
from functools import partial
from typing import Any

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step, require_nothing_left
from ..module_utils._core.text import folded, whole_number
from ..module_utils._gpu.device_groups import unmet_groups
from ..module_utils._gpu.devices import parse_device_request, wanted_devices
from ..module_utils._gpu.host_support import judge_host_support
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.device_groups import with_device_groups
from ..module_utils._vcenter.io.host import survey_hosts
from ..module_utils._vcenter.io.journal import Lease, read_vm_entries
from ..module_utils._vcenter.io.options import journal_spec, vcenter_spec
from ..module_utils._vcenter.io.session import current_run, open_vcenter
from ..module_utils._vms import devices as vm_gpu
from ..module_utils._vms.io.devices import Restart, read_machine, reconfigure
from ..module_utils._vms.io.group_room import read_hosts_without
from ..module_utils._vms.io.placement import read_start_hosts, with_their_clusters
from ..module_utils._vms.io.privileges import require_restart_privileges
from ..module_utils._vms.io.selection import find_vm


def make_plan(task: Task) -> Plan:
    scope, named, request = parse_scope(task.params), vm_gpu.parse_vm(task.params), parse_device_request(task.params)
    timeout = whole_number(task.params["timeout"], "timeout", 1)
    vcenter = open_vcenter(task)
    soap, ref = vcenter.soap, find_vm(vcenter, scope, *named)
    vm_gpu.require_same_vm(task.params, ref)
    machine, peers = read_machine(soap, ref, timeout), with_their_clusters(vcenter.inventory, [ref.host])
    vm, current, hosts = machine.vm, machine.settings, survey_hosts(soap, peers)
    if request.groups and sorted(map(folded, request.groups)) != sorted(folded(it.name) for it in vm.device_groups):
        hosts = with_device_groups(soap, hosts)
    wanted = vm_gpu.wanted_settings(machine, wanted_devices(request, current.devices, hosts), hosts)
    changes, this_run = vm_gpu.describe(machine, wanted), current_run(task, vcenter)
    entry = read_vm_entries(vcenter.journal, [vm]).get(vm.moid)
    restarts = vm_gpu.owes_start(vm, entry, this_run) or bool(changes and vm.running)
    adds = wanted.devices - current.devices
    unmet, warnings = unmet_groups(adds.groups, hosts), list[str]()
    if changes:
        vm_gpu.refuse_evacuated(vm, entry)
        vm_gpu.refuse_impossible(machine, ref, wanted.devices, hosts)
    if adds and not unmet:
        unmet, warnings = judge_host_support(wanted.devices, hosts, task.params["check_hosts"])
    if changes and vm.running and not task.params["allow_shutdown"]:
        vm_gpu.refuse_shutdown(machine, changes)
    if changes and vm.running and not unmet:
        no_group = read_hosts_without(soap, vm, wanted.devices.groups, hosts)
        vm_gpu.refuse_without_room(vm, wanted.devices, read_start_hosts(soap, vm, peers), no_group)
        require_restart_privileges(soap, machine, wanted)

    if restarts:
        steps = Restart(soap, ref, machine, Lease(vcenter.journal, vm, entry), timeout).steps(wanted, this_run)
    else:
        steps = [Step(changes, partial(reconfigure, soap, machine, wanted, timeout))] if changes else []

    def confirm() -> dict[str, Any]:
        after = read_machine(soap, ref, timeout)
        require_nothing_left(vm_gpu.describe(after, wanted))
        return {"vm": vm_gpu.row(after.vm, after.settings, hosts)}

    expected = vm_gpu.row(replace(vm, running=vm.running or restarts), wanted, hosts)
    return Plan(
        result={"vm": expected},
        steps=steps,
        before=vm_gpu.row(vm, current, hosts),
        after=expected,
        warnings=warnings,
        unmet=unmet,
        confirm=confirm,
    )


def main() -> None:
    spec = vcenter_spec(
        name={"type": "raw"},
        moid={"type": "str"},
        vgpus={"type": "raw"},
        directpath_devices={"type": "raw"},
        device_groups={"type": "raw"},
        allow_shutdown={"type": "bool", "default": False},
        check_hosts={"type": "str", "choices": ["fail", "warn", "skip"], "default": "fail"},
        timeout={"type": "int", "default": 600},
        **journal_spec(),
    )
    run(spec, make_plan, required_one_of=[("vgpus", "directpath_devices", "device_groups")])


if __name__ == "__main__":
    main()
