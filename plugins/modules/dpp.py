#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: dpp
short_description: Create, rename, describe and delete a DirectPath Profile
description:
  - A DirectPath Profile gives a name to one kind of device, such as a vGPU profile, so that vCenter can count it.
  - vCenter allows one profile for each device. When a vGPU VM starts, vCenter may create a profile whose name begins
    with C(unnamed-). The module renames such a profile. If the device has a profile with any other name, the task
    fails unless you give that profile's O(id).
  - vCenter cannot change the device of a profile, so the task fails if a profile with this name is for another device.
    The task also fails if you delete a profile that is in use.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
  - gpuops.vsphere.items
requirements:
  - vCenter 9.0 or later, and pyvmomi >= 9.0
options:
  name:
    description:
      - The name of the profile, with at most 80 characters.
      - It has to differ from the names of other profiles in more than letter case.
    type: raw
  id:
    description: The id of an existing profile that you want to rename. You can then omit the device.
    type: raw
  state:
    description: Whether the profile exists. V(absent) deletes only a profile of this O(name).
    type: str
    choices: [present, absent]
    default: present
  description:
    description: The description of the profile, with at most 255 characters. An empty string clears it.
    type: str
  vgpu_profile:
    description:
      - A vGPU profile, such as V(nvidia_l4-12c). The task fails if no GPU in this vCenter could serve it.
      - To create a profile, give exactly one of O(vgpu_profile), O(directpath_device), O(dvx) and O(device_group).
    type: raw
  directpath_device:
    description: A Dynamic DirectPath IO device. You can give just the value of C(device) as a string.
    type: raw
    suboptions:
      device:
        description:
          - A hexadecimal C(vendor:device), such as V(15b3:101d).
          - A PCI address (in quotes) or the name that vCenter shows is looked up on the hosts in O(datacenter) and
            O(cluster).
        type: raw
        required: true
      label:
        description: Count only the devices that have this hardware label.
        type: raw
  dvx:
    description: An Enhanced DirectPath IO device. You can give just the value of C(device_class) as a string.
    type: raw
    suboptions:
      device_class:
        description: The device class.
        type: raw
        required: true
      parameters:
        description: The parameters of that class, by name.
        type: dict
  device_group:
    description: The name of a vendor device group.
    type: raw
  type:
    description:
      - The type of the profile, which has to match the device.
      - This option exists so that you can pass the rows of M(gpuops.vsphere.dpp_info) to this module unchanged.
    type: str
    choices: [vgpu, dynamic_directpath, dvx, device_group]
    version_added: 0.3.0
  vendor_name:
    description:
      - Ignored, because vCenter takes the vendor from the device.
      - This option exists so that you can pass the rows of M(gpuops.vsphere.dpp_info) to this module unchanged.
    type: str
    version_added: 0.3.0
notes:
  - Needs the privilege C(DirectPathProfileManager.Manage), and the Read-only role on the hosts and VMs.
  - Profiles belong to the whole vCenter, whatever O(datacenter) and O(cluster) say.
  - Check mode detects that running VMs or reservations use a profile. vCenter may also refuse to delete the profile of
    a VM that is powered off, which only a real run can detect.
seealso:
  - module: gpuops.vsphere.dpp_info
  - module: gpuops.vsphere.dpp_capacity
"""

EXAMPLES = r"""
- name: Name a vGPU profile
  gpuops.vsphere.dpp:
    name: L4 12C
    description: Half an L4 for compute
    vgpu_profile: nvidia_l4-12c

- name: Count the NICs that carry a label
  gpuops.vsphere.dpp:
    name: RDMA NIC
    directpath_device: {device: "15b3:101d", label: rdma}

- name: Delete a profile
  gpuops.vsphere.dpp:
    name: L4 12C
    state: absent
"""

RETURN = r"""
profile:
  description:
    - The profile as M(gpuops.vsphere.dpp_info) lists it, or null if it is absent.
    - In check mode, a profile that is still to be created has null for C(id) and C(vendor_name).
  returned: success, with O(name)
  type: dict
  sample:
    id: q1Zr+8kW/3vNc0TdYb7uHs2LxE5aPm9G
    name: L4 12C
    description: Half an L4 for compute
    vendor_name: Nvidia
    type: vgpu
    vgpu_profile: nvidia_l4-12c
    directpath_device: null
    dvx: null
    device_group: null
profiles:
  description: Each profile that is present, as in RV(profile).
  returned: success, with O(items)
  type: list
  elements: dict
unmet:
  description: Always empty, since a profile has no prerequisite that another module creates.
  returned: success, with O(items)
  type: list
  elements: dict
pending:
  description: In check mode, the names of the items that a real run would wait for even if it changed nothing.
  returned: success, with O(items)
  type: list
  elements: str
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
"""

from dataclasses import replace
from functools import partial
from typing import Any

from ..module_utils._capacity import dpp_change
from ..module_utils._capacity.io.capacity import read_users
from ..module_utils._capacity.io.dpp import create_profile, delete_profile, read_profiles, update_profile
from ..module_utils._core.io.items import Kind, run_one_or_many
from ..module_utils._core.io.runner import Task
from ..module_utils._core.plan import Plan, Step, require_nothing_left
from ..module_utils._gpu.host_support import possible_vgpu
from ..module_utils._vcenter.host import Host
from ..module_utils._vcenter.inventory import Scope, parse_scope
from ..module_utils._vcenter.io.host import survey_hosts
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    scope, request = parse_scope(task.params), dpp_change.parse_request(task.params)
    vcenter = open_vcenter(task)
    soap = vcenter.soap
    profiles = task.once_before_writes((soap, "profiles"), partial(read_profiles, soap))

    def hosts_in(where: Scope) -> list[Host]:
        return task.once((soap, where), lambda: survey_hosts(soap, vcenter.inventory.hosts(where)))

    hosts = hosts_in(scope) if request.names_device_of_hosts else []
    new = dpp_change.declared(request, hosts)
    before, after = dpp_change.plan_profile(request, new, profiles)
    if after and after.vgpu_profile and not before:
        after = replace(after, vgpu_profile=possible_vgpu(after.vgpu_profile, hosts_in(Scope()), "this vCenter"))

    steps, changes = [], dpp_change.describe(before, after)
    if before and not after:
        dpp_change.require_unused(before, read_users(vcenter, before))
        steps = [Step(changes, partial(delete_profile, soap, before))]
    elif after and changes:
        write = partial(update_profile, soap, before, after) if before else partial(create_profile, soap, after)
        steps = [Step(changes, write)]

    def confirm() -> dict[str, Any]:
        now, wanted = dpp_change.plan_profile(request, new, read_profiles(soap))
        require_nothing_left(dpp_change.describe(now, wanted))
        return {"profile": dpp_change.result_row(now)}

    return Plan(
        result={"profile": dpp_change.result_row(after)},
        steps=steps,
        before=dpp_change.settings(before),
        after=dpp_change.settings(after),
        confirm=confirm,
    )


def main() -> None:
    spec = vcenter_spec(
        name={"type": "raw"},
        id={"type": "raw"},
        state={"type": "str", "choices": ["present", "absent"], "default": "present"},
        description={"type": "str"},
        vgpu_profile={"type": "raw"},
        directpath_device={"type": "raw"},
        dvx={"type": "raw"},
        device_group={"type": "raw"},
        type={"type": "str", "choices": list(dpp_change.KINDS.values())},
        vendor_name={"type": "str"},
    )
    run_one_or_many(spec, make_plan, Kind("DirectPath Profile", "profile", "profiles", dpp_change.unique_parts))


if __name__ == "__main__":
    main()
