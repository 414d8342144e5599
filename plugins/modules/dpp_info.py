#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: dpp_info
short_description: List the DirectPath Profiles of a vCenter
description:
  - A DirectPath Profile gives a name to one kind of device, such as a vGPU profile, so that vCenter can count it.
  - With O(cluster) or O(datacenter), only the profiles that apply there are listed.
  - A name or id that matches nothing gives a warning, not a failure.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
requirements:
  - vCenter 9.0 or later, and pyvmomi >= 9.0
options:
  names:
    description: One name or a list of names. A string is treated as one name, even if it contains commas.
    type: raw
  ids:
    description: One id or a list of ids. A profile is listed if it matches either O(names) or O(ids).
    type: raw
notes:
  - Needs only the Read-only role (C(System.View), and C(System.Read) on the clusters in scope).
seealso:
  - module: gpuops.vsphere.dpp
  - module: gpuops.vsphere.dpp_capacity
"""

EXAMPLES = r"""
- name: List all profiles
  gpuops.vsphere.dpp_info:
  register: everything

- name: Find the vGPU profile behind one name
  gpuops.vsphere.dpp_info:
    names: NEW --> NVIDIA L4-3B profile
    query: "[0].vgpu_profile"
  register: found
"""

RETURN = r"""
profiles:
  description:
    - The profiles, sorted by name. C(type) is V(vgpu), V(dynamic_directpath), V(dvx) or V(device_group).
    - The setting of that type is in C(vgpu_profile), C(directpath_device) (with C(device) and C(label)), C(dvx) (with
      C(device_class) and C(parameters)) or C(device_group). The other three are null.
  returned: success
  type: list
  elements: dict
  sample:
    - id: q1Zr+8kW/3vNc0TdYb7uHs2LxE5aPm9G
      name: L4 12C
      description: ""
      vendor_name: Nvidia
      type: vgpu
      vgpu_profile: nvidia_l4-12c
      directpath_device: null
      dvx: null
      device_group: null
query_result:
  description: The result of O(query), or null if you set no query.
  returned: success
  type: raw
"""

from functools import partial

from ..module_utils._capacity.dpp import parse_selection
from ..module_utils._capacity.io.dpp import read_profiles
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.io.waiting import in_parallel
from ..module_utils._core.plan import Plan
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    scope, selection = parse_scope(task.params), parse_selection(task.params)
    vcenter = open_vcenter(task)
    everything = read_profiles(vcenter.soap)
    profiles = selection.pick(everything)
    if scope.cluster or scope.datacenter:
        by_cluster = in_parallel(partial(read_profiles, vcenter.soap), vcenter.inventory.clusters(scope))
        applicable = {profile.id for found in by_cluster for profile in found}
        profiles = [profile for profile in profiles if profile.id in applicable]
    return Plan({"profiles": [profile.row() for profile in profiles]}, warnings=selection.misses(everything))


def main() -> None:
    run(vcenter_spec(names={"type": "raw"}, ids={"type": "raw"}), make_plan, query_key="profiles")


if __name__ == "__main__":
    main()
