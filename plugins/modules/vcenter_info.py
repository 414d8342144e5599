#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vcenter_info
short_description: Check the connection, and report which vCenter it reaches
description:
  - Logs in as every other module of the collection would, with the task's options, C(module_defaults), the
    C(gpuops_vcenter_*) variables and the environment, in that order.
  - The task fails if O(datacenter) or O(cluster) does not exist.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
"""

EXAMPLES = r"""
- name: Check the login, and list the clusters
  gpuops.vsphere.vcenter_info:
    query: "clusters[].name"
  register: reached
"""

RETURN = r"""
vcenter:
  description: The vCenter that answered, and its clusters in scope.
  returned: success
  type: dict
  sample:
    address: vcenter.example.com:443
    name: VMware vCenter Server 9.0.0 build-24755230
    version: 9.0.0
    clusters:
      - {name: GPU Cluster, moid: domain-c8, path: /Lab/host/GPU Cluster}
query_result:
  description: The answer to O(query), or null without one.
  returned: success
  type: raw
"""

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    scope = parse_scope(task.params)
    vcenter = open_vcenter(task)
    inventory = vcenter.inventory
    clusters = [{**cluster.identity(), "path": inventory.path(cluster)} for cluster in inventory.clusters(scope)]
    return Plan({"vcenter": {**vcenter.soap.about(), "clusters": clusters}})


def main() -> None:
    run(vcenter_spec(), make_plan, query_key="vcenter")


if __name__ == "__main__":
    main()
