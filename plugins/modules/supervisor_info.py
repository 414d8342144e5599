#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: supervisor_info
short_description: List the Supervisors of a vCenter, with endpoint, state and namespaces
description:
  - A Supervisor is a vSphere cluster with Workload Management enabled. For a cluster without it, the list is empty.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
seealso:
  - module: gpuops.vsphere.supervisor_namespace
"""

EXAMPLES = r"""
- name: Find the address for kubectl
  gpuops.vsphere.supervisor_info:
    cluster: GPU Cluster
    query: "[0].endpoint"
  register: supervisor
"""

RETURN = r"""
supervisors:
  description:
    - The Supervisors, each under the C(name) and C(moid) of its cluster.
    - C(state) is V(configuring), V(running), V(removing) or V(error). C(kubernetes_state) is V(ready), V(warning) or
      V(error).
  returned: success
  type: list
  elements: dict
  sample:
    - name: GPU Cluster
      moid: domain-c8
      endpoint: 192.0.2.10
      state: running
      kubernetes_state: ready
      namespaces: [ml]
query_result:
  description: The answer to O(query), or null without one.
  returned: success
  type: raw
"""

from ..module_utils._domain.inventory import parse_scope
from ..module_utils._domain.plan import Plan
from ..module_utils._domain.text import natural_key
from ..module_utils._options import vcenter_spec
from ..module_utils._runner import Task, run
from ..module_utils._session import open_vcenter
from ..module_utils._vsphere.supervisor import read_endpoint, read_namespace_homes, read_supervisors


def make_plan(task: Task) -> Plan:
    scope = parse_scope(task.params)
    vcenter = open_vcenter(task)
    supervisors = read_supervisors(vcenter, scope)
    homes = read_namespace_homes(vcenter.rest) if supervisors else {}
    rows = [
        {
            "name": supervisor.name,
            "moid": supervisor.moid,
            "endpoint": read_endpoint(vcenter.rest, supervisor),
            "state": supervisor.config_status.lower(),
            "kubernetes_state": supervisor.kubernetes_status.lower(),
            "namespaces": sorted((name for name, home in homes.items() if home == supervisor.moid), key=natural_key),
        }
        for supervisor in supervisors
    ]
    return Plan({"supervisors": rows})


def main() -> None:
    run(vcenter_spec(), make_plan, query_key="supervisors")


if __name__ == "__main__":
    main()
