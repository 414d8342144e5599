#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: supervisor_info
short_description: List the Supervisors of a vCenter, with endpoint, state and namespaces
description:
  - A Supervisor is a vSphere cluster with Workload Management enabled. If O(cluster) is not part of a Supervisor, the
    list is empty.
  - A Supervisor that spans zones is listed once, and O(cluster) may name any of its clusters.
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
    - C(zones) has the C(name), C(clusters) and C(hosts) of each zone. It is empty for a Supervisor on one cluster, and
      null if vCenter does not report it, for example to a user without the privilege C(Namespaces.Manage).
    - C(problem) says why C(endpoint) could not be read.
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
      zones: []
      problem: null
query_result:
  description: The answer to O(query), or null without one.
  returned: success
  type: raw
"""

from typing import Any

from ..module_utils._core.errors import NotFound, PermissionDenied, TaskFailed, Unsupported
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._core.text import natural_key
from ..module_utils._supervisor.io.supervisor import read_endpoint, read_namespace_homes, read_supervisors
from ..module_utils._supervisor.supervisor import Supervisor
from ..module_utils._vcenter.inventory import Scope, parse_scope
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter
from ..module_utils._vcenter.io.vcenter import VCenter


def zone_rows(vcenter: VCenter, supervisor: Supervisor) -> list[dict[str, Any]] | None:
    if supervisor.zones is None:
        return None
    return [
        {
            "name": name,
            "clusters": [item.name for item in vcenter.inventory.clusters(Scope()) if item.moid in clusters],
            "hosts": [host.name for host in vcenter.inventory.hosts_of(clusters)],
        }
        for name, clusters in supervisor.zones.items()
    ]


def make_plan(task: Task) -> Plan:
    scope = parse_scope(task.params)
    vcenter = open_vcenter(task)
    supervisors = read_supervisors(vcenter, scope)
    homes = read_namespace_homes(vcenter.rest) if supervisors else {}

    def row(supervisor: Supervisor) -> dict[str, Any]:
        try:
            endpoint, problem = read_endpoint(vcenter.rest, supervisor), None
        except (NotFound, PermissionDenied, TaskFailed, Unsupported) as error:
            endpoint, problem = None, error.message
        return {
            "name": supervisor.name,
            "moid": supervisor.moid,
            "endpoint": endpoint,
            "state": supervisor.config_status.lower(),
            "kubernetes_state": supervisor.kubernetes_status.lower(),
            "namespaces": sorted((name for name in homes if homes[name] in supervisor.clusters), key=natural_key),
            "zones": zone_rows(vcenter, supervisor),
            "problem": problem,
        }

    rows = list(map(row, supervisors))
    return Plan({"supervisors": rows}, warnings=[item["problem"] for item in rows if item["problem"]])


def main() -> None:
    run(vcenter_spec(), make_plan, query_key="supervisors")


if __name__ == "__main__":
    main()
