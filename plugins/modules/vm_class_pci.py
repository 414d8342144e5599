#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vm_class_pci
short_description: Manage a VM class with NVIDIA vGPU and Dynamic DirectPath IO devices
description:
  - Creates, edits or deletes a VM class of vSphere's Supervisor. Whatever is left out stays as it is, so giving only
    O(directpath_devices) keeps the vGPU.
  - A class with a device gets all its memory reserved, which such VMs need to start.
  - A class that keeps its devices in a C(config_spec) is written back in that form, with the rest of it intact.
  - A class belongs to the whole vCenter, so each change names the namespaces that it is bound to.
  - vCenter accepts devices that no host has, so by default the module checks that one host can supply them all.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
  - gpuops.vsphere.items
options:
  name:
    description: The class. At most 63 lower-case letters, digits and inner hyphens.
    type: raw
  state:
    description: V(absent) deletes the whole class, and is refused beside a device list.
    type: str
    choices: [present, absent]
    default: present
  cpu_count:
    description: Number of virtual CPUs. Needed to create the class.
    type: int
  memory_mb:
    description: Memory in MB, a multiple of 4. Needed to create the class.
    type: int
  cpu_reservation:
    description: Percent of the CPUs to reserve.
    type: int
  memory_reservation:
    description:
      - Percent of the memory to reserve. A class with a device gets V(100) by default.
      - With a device, less is refused, unless the class is like that already.
    type: int
    version_added: 0.3.0
  description:
    description: Free text.
    type: str
  namespaces:
    description:
      - Accepted so that the rows of M(gpuops.vsphere.vm_class_info) are valid as input. The task warns if the class is
        not bound to these namespaces, and binds nothing; M(gpuops.vsphere.supervisor_namespace) does that.
    type: raw
    version_added: 0.3.0
  vgpus:
    description:
      - The exact list of vGPU profiles, such as V(nvidia_l4-12c), in any letter case.
      - A repeat means two, and V([]) means none.
    type: raw
  directpath_devices:
    description:
      - The exact list of Dynamic DirectPath IO devices, NICs or GPUs. V([]) means none.
      - A plain string stands for C(device) alone, and one entry needs no list.
    type: raw
    suboptions:
      device:
        description:
          - A hexadecimal C(vendor:device), such as V(15b3:101d).
          - A PCI address (in quotes) or the name that vCenter shows is looked up on the hosts.
        type: raw
        required: true
      label:
        description: Only devices with this hardware label.
        type: raw
      count:
        description: How many of them, up to 64. By default one.
        type: int
  device_groups:
    description:
      - The exact list of vendor device groups, such as V(Nvidia:2@grid_a100d-80c%NVLink), in any letter case. A repeat
        means two, and V([]) means none. Only GPUs that come as a group have NVLink between them.
      - With this option, O(vgpus) and O(directpath_devices) list only the devices outside the groups. Without it, the
        groups stay, and those lists have to include their members.
      - Needs vCenter 8.0 Update 2 or later. A host has to offer a new group, whatever O(check_hosts) says.
    type: raw
    version_added: 0.3.0
  check_hosts:
    description:
      - What to do if no single host has all the devices active. The hosts are those of O(cluster) and the other zones
        of its Supervisor, or by default those of every Supervisor.
      - For a class that exists and gains no device, V(fail) only warns.
      - Whether there is room for another VM is not checked; M(gpuops.vsphere.dpp_capacity) tells that.
    type: str
    choices: [fail, warn, skip]
    default: fail
  force:
    description: Delete the class even if it is bound to a namespace or VMs use it.
    type: bool
    default: false
  assume_bindings:
    description:
      - For check mode with O(state=absent), by namespace, the classes that earlier tasks would leave bound to it.
      - Give an empty list for a namespace that would be deleted.
    type: dict
    version_added: 0.3.0
  timeout:
    description: Seconds to wait for a deletion.
    type: int
    default: 300
notes:
  - Needs the privilege C(VirtualMachineClasses.Manage). An edit affects VMs that are created afterwards, and those
    with the annotation C(vmoperator.vmware.com/same-vm-class-resize).
seealso:
  - module: gpuops.vsphere.vm_class_info
  - module: gpuops.vsphere.supervisor_namespace
"""

EXAMPLES = r"""
- name: Create a class with half an L4
  gpuops.vsphere.vm_class_pci:
    name: l4-12c-rdma
    cpu_count: 8
    memory_mb: 32768
    vgpus: [nvidia_l4-12c]

- name: Add a NIC to it, as Dynamic DirectPath IO
  gpuops.vsphere.vm_class_pci:
    name: l4-12c-rdma
    directpath_devices:
      - device: "15b3:101d"
        label: rdma

- name: Create a class with two GPUs that NVLink joins
  gpuops.vsphere.vm_class_pci:
    name: a100-pair
    cpu_count: 16
    memory_mb: 131072
    device_groups: ["Nvidia:2@grid_a100d-80c%NVLink"]

- name: Declare several classes, with one login
  gpuops.vsphere.vm_class_pci:
    cpu_count: 8
    memory_mb: 32768
    items:
      - {name: l4-12c, vgpus: [nvidia_l4-12c]}
      - {name: l4-24c, vgpus: [nvidia_l4-24c], memory_mb: 65536}

- name: Delete the class
  gpuops.vsphere.vm_class_pci:
    name: l4-12c-rdma
    state: absent
"""

RETURN = r"""
vm_class:
  description: The class, or null if it is absent. It is valid as input.
  returned: success, with O(name)
  type: dict
  sample:
    name: l4-12c-rdma
    cpu_count: 8
    memory_mb: 32768
    cpu_reservation: 0
    memory_reservation: 100
    description: ""
    vgpus: [nvidia_l4-12c]
    directpath_devices: [{device: "15b3:101d", label: rdma}]
    device_groups: []
    namespaces: [ml]
unmet:
  description: In check mode, what is missing, each with C(kind), C(name) and C(message). A real run fails on it.
  returned: success
  type: list
  elements: dict
vm_classes:
  description: Each class that is present, as in RV(vm_class).
  returned: success, with O(items)
  type: list
  elements: dict
pending:
  description: In check mode, the names of the items that a real run would wait for even if it changed nothing.
  returned: success, with O(items)
  type: list
  elements: str
changes:
  description: What was changed, or in check mode would be, one readable line each.
  returned: always
  type: list
  elements: str
"""

from functools import partial
from typing import Any

from ..module_utils._core.io.items import Kind, run_one_or_many
from ..module_utils._core.io.runner import Task
from ..module_utils._core.plan import Plan, Step
from ..module_utils._core.text import whole_number
from ..module_utils._gpu.device_groups import new_names, unmet_groups
from ..module_utils._gpu.devices import Devices
from ..module_utils._supervisor import vm_class
from ..module_utils._supervisor.io.supervisor import read_supervisor_hosts
from ..module_utils._supervisor.io.vm_class import confirm_class, current_class, require_groups_supported, write_class
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.device_groups import with_device_groups
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    scope, request = parse_scope(task.params), vm_class.parse_request(task.params)
    timeout, check_hosts = whole_number(task.params["timeout"], "timeout", 1), task.params["check_hosts"]
    vcenter = open_vcenter(task)
    current = current_class(task, vcenter.rest, request.name)
    had = current.devices if current else Devices()
    new_groups = tuple(new_names(request.devices.groups, had.groups))
    if new_groups:
        require_groups_supported(vcenter.soap)
    needs_hosts = bool(new_groups) or vm_class.needs_hosts(request, check_hosts)
    read_hosts = partial(read_supervisor_hosts, vcenter, scope)
    hosts, unread = task.once((vcenter, scope), read_hosts) if needs_hosts else ([], "")
    if new_groups:
        hosts = task.once((vcenter, scope, new_groups), partial(with_device_groups, vcenter.soap, hosts, new_groups))
    wanted = vm_class.wanted_class(request, current, hosts) if request.present else None
    if current and not wanted and not task.params["force"]:
        if task.check_mode:
            current = vm_class.with_bindings(current, task.params["assume_bindings"] or {})
        vm_class.refuse_deleting_in_use(current)
    unmet, warnings = unmet_groups((wanted.devices - had).groups, hosts) if wanted else [], list[str]()
    if wanted and needs_hosts and not unmet:
        if vm_class.needs_groups_of_all_hosts(had, wanted.devices, check_hosts):
            asked = task.once((vcenter, scope, "all groups"), partial(with_device_groups, vcenter.soap, hosts))
            hosts = vm_class.with_open_offers(asked, wanted.devices)
        unmet, warnings = vm_class.judge_devices(current, wanted, hosts, unread, check_hosts)
    changes = vm_class.describe(current, wanted)

    def confirm() -> dict[str, Any]:
        found = confirm_class(vcenter.rest, request.name, wanted, timeout)
        return {"vm_class": found.row() if found else None}

    return Plan(
        result={"vm_class": wanted.row() if wanted else None},
        steps=[Step(changes, partial(write_class, vcenter.rest, current, wanted))] if changes else [],
        before=current.settings() if current else {},
        after=wanted.settings() if wanted else {},
        warnings=warnings
        + vm_class.existing_vms_warning(current, wanted)
        + vm_class.left_alone_warnings(request, wanted),
        unmet=unmet,
        confirm=confirm,
        always_confirm=bool(current and current.removing),
    )


def main() -> None:
    spec = vcenter_spec(
        name={"type": "raw"},
        state={"type": "str", "choices": ["present", "absent"], "default": "present"},
        cpu_count={"type": "int"},
        memory_mb={"type": "int"},
        cpu_reservation={"type": "int"},
        memory_reservation={"type": "int"},
        description={"type": "str"},
        namespaces={"type": "raw"},
        vgpus={"type": "raw"},
        directpath_devices={"type": "raw"},
        device_groups={"type": "raw"},
        check_hosts={"type": "str", "choices": ["fail", "warn", "skip"], "default": "fail"},
        force={"type": "bool", "default": False},
        assume_bindings={"type": "dict"},
        timeout={"type": "int", "default": 300},
    )
    run_one_or_many(spec, make_plan, Kind("VM class", "vm_class", "vm_classes"))


if __name__ == "__main__":
    main()
