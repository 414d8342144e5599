#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vm_class_pci
short_description: Manage a VM class with NVIDIA vGPU and Dynamic DirectPath IO devices
description:
  - Creates, edits or deletes a VM class for vSphere Supervisors. A setting that you omit is not changed. For example,
    if you give only O(directpath_devices), the class keeps its vGPUs.
  - A class with a device gets all its memory reserved, because its VMs cannot start otherwise.
  - If a class stores its devices in a C(config_spec), the module edits them there and keeps the rest of the
    C(config_spec).
  - A class belongs to the whole vCenter, so each reported change names the namespaces that the class is bound to.
  - vCenter accepts devices that no host has. By default, the module therefore checks that at least one host has all the
    devices of the class.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
  - gpuops.vsphere.items
options:
  name:
    description: The name of the class, with at most 63 lower-case letters, digits and inner hyphens.
    type: raw
  state:
    description: V(absent) deletes the whole class. It cannot be combined with a device list.
    type: str
    choices: [present, absent]
    default: present
  cpu_count:
    description: The number of virtual CPUs. Required to create the class.
    type: int
  memory_mb:
    description: The memory in MB, as a multiple of 4. Required to create the class.
    type: int
  cpu_reservation:
    description: The percentage of the CPUs to reserve.
    type: int
  memory_reservation:
    description:
      - The percentage of the memory to reserve. A class with a device gets V(100) by default.
      - For a class with a device, a lower value is refused, unless the class already has that value and those devices.
    type: int
    version_added: 0.3.0
  description:
    description: The description of the class, as free text.
    type: str
  namespaces:
    description:
      - This option binds nothing. It exists so that the results of M(gpuops.vsphere.vm_class_info) are valid as input.
      - The task warns if the class is not bound to these namespaces. To bind it, use
        M(gpuops.vsphere.supervisor_namespace).
    type: raw
    version_added: 0.3.0
  vgpus:
    description:
      - The exact list of vGPU profiles, such as V(nvidia_l4-12c), in any letter case.
      - List a profile twice to get two vGPUs. V([]) removes all vGPUs.
    type: raw
  directpath_devices:
    description:
      - The exact list of Dynamic DirectPath IO devices, which can be NICs or GPUs. V([]) removes them all.
      - An entry can be a plain string, which is read as C(device). A single entry does not have to be in a list.
    type: raw
    suboptions:
      device:
        description:
          - The device's id as a hexadecimal C(vendor:device), such as V(15b3:101d).
          - You can also give a PCI address (in quotes) or the name that vCenter shows. The module then looks up the id
            on the hosts.
        type: raw
        required: true
      label:
        description: Use only devices that have this hardware label.
        type: raw
      count:
        description: The number of such devices, up to 64. The default is one.
        type: int
  device_groups:
    description:
      - The exact list of vendor device groups, such as V(Nvidia:2@grid_a100d-80c%NVLink), in any letter case. A VM's
        GPUs are connected by NVLink only if they are added as a group.
      - List a group twice to get two of them. V([]) removes all groups.
      - If you set this option, O(vgpus) and O(directpath_devices) list only the devices outside the groups. If you omit
        it, the class keeps its groups, and those two options must also list the members of the groups.
      - Needs vCenter 8.0 Update 2 or later. A group can be added only if a host offers it, even with
        O(check_hosts=skip).
    type: raw
    version_added: 0.3.0
  check_hosts:
    description:
      - What to do if no single host has all the devices active. The module checks the hosts of O(cluster) and of the
        other zones of its Supervisor. Without O(cluster), it checks the hosts of every Supervisor.
      - For a class that exists and gains no device, V(fail) only warns.
      - The module does not check for free capacity. Use M(gpuops.vsphere.dpp_capacity) for that.
    type: str
    choices: [fail, warn, skip]
    default: fail
  force:
    description: Delete the class even if it is bound to a namespace or VMs use it.
    type: bool
    default: false
  assume_bindings:
    description:
      - Only for check mode with O(state=absent). Maps the name of a namespace to the VM classes that would still be
        bound to it after the earlier tasks of the play.
      - Give an empty list for a namespace that would be deleted.
    type: dict
    version_added: 0.3.0
  timeout:
    description: Seconds to wait for a deletion.
    type: int
    default: 300
notes:
  - The account needs the privilege C(VirtualMachineClasses.Manage).
  - An edit affects only VMs that are created afterwards, and VMs with the annotation
    C(vmoperator.vmware.com/same-vm-class-resize).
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
  description:
    - The prerequisites that check mode found missing, each with C(kind), C(name) and C(message). Outside check mode,
      they fail the task.
  returned: success
  type: list
  elements: dict
vm_classes:
  description: Each class that is present, as in RV(vm_class).
  returned: success, with O(items)
  type: list
  elements: dict
pending:
  description: In check mode, the names of the items that a real run would wait for, even if it changed nothing.
  returned: success, with O(items)
  type: list
  elements: str
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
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
