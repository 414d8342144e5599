#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vm_class_info
short_description: List VM classes with their vGPU and Dynamic DirectPath IO devices
description:
  - Lists the VM classes of a vCenter. Classes belong to the whole vCenter, so O(datacenter) and O(cluster) do not
    filter the list.
  - If a name in O(names) does not exist, the task warns and does not fail.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
options:
  names:
    description: One class name or a list of them. By default, all classes are listed.
    type: raw
seealso:
  - module: gpuops.vsphere.vm_class_pci
"""

EXAMPLES = r"""
- name: List the classes that have a vGPU
  gpuops.vsphere.vm_class_info:
    query: "[?vgpus].name"
  register: gpu_classes
"""

RETURN = r"""
vm_classes:
  description: The classes, sorted by name. The list is valid as O(gpuops.vsphere.vm_class_pci#module:items).
  returned: success
  type: list
  elements: dict
  sample:
    - name: l4-12c-rdma
      cpu_count: 8
      memory_mb: 32768
      cpu_reservation: 0
      memory_reservation: 100
      description: ""
      vgpus: [nvidia_l4-12c]
      directpath_devices: [{device: "15b3:101d", label: rdma}]
      device_groups: []
      namespaces: [ml]
query_result:
  description: The answer to O(query), or null without one.
  returned: success
  type: raw
"""

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._core.text import near_names, selector
from ..module_utils._supervisor.io.vm_class import read_classes
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    names = selector(task.params["names"], "names")
    classes = {item.name: item for item in read_classes(open_vcenter(task).rest)}
    return Plan(
        {"vm_classes": [item.row() for name, item in classes.items() if names is None or name in names]},
        warnings=[
            f"There is no VM class '{name}'.{near_names(name, classes)}" for name in names or () if name not in classes
        ],
    )


def main() -> None:
    run(vcenter_spec(names={"type": "raw"}), make_plan, query_key="vm_classes")


if __name__ == "__main__":
    main()
