#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: supervisor_namespace_info
short_description: List vSphere Namespaces with their VM classes, libraries, storage policies, access and quotas
description:
  - Lists vSphere Namespaces. Each entry has the form of the options of M(gpuops.vsphere.supervisor_namespace).
  - With O(cluster) or O(datacenter), only the namespaces of the Supervisors there are listed.
  - If a name does not exist or a namespace cannot be read, the task warns and does not fail.
version_added: 0.3.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
options:
  names:
    description: One namespace name or a list of them. By default, all namespaces are listed.
    type: raw
  zone_settings:
    description:
      - Also read the reservations of each zone, which vCenter never returns. Otherwise they are null.
      - The module logs in to the Supervisor for this. It needs the Python library C(kubernetes), and the role C(view)
        in each namespace. Settings that cannot be read stay null, and the task warns.
    type: bool
    default: false
notes:
  - The Read-only role is enough. Storage policies are listed by id unless the user also has C(StorageProfile.View).
    Content libraries are listed by id unless the role is assigned as a global permission. The ids are valid as input
    too.
seealso:
  - module: gpuops.vsphere.supervisor_namespace
  - module: gpuops.vsphere.supervisor_info
"""

EXAMPLES = r"""
- name: Find the namespaces that may use a class
  gpuops.vsphere.supervisor_namespace_info:
    query: "[?contains(vm_classes, 'l4-12c-rdma')].name"
  register: users

- name: Read a namespace
  gpuops.vsphere.supervisor_namespace_info:
    names: ml
    zone_settings: true
  register: saved

- name: Put it back as it was
  gpuops.vsphere.supervisor_namespace:
    items: "{{ saved.namespaces }}"
    exclusive: true
"""

RETURN = r"""
namespaces:
  description:
    - The namespaces, sorted by name. The list is valid as O(gpuops.vsphere.supervisor_namespace#module:items). A
      namespace that is being deleted appears only in RV(status).
    - A cluster, library or storage policy is given by its id if its name is not unique.
    - A limit that is not set is null. C(zones) is null before vSphere 9.
  returned: success
  type: list
  elements: dict
  sample:
    - name: ml
      cluster: GPU Cluster
      description: ""
      vm_classes: [best-effort-medium, l4-12c-rdma]
      content_libraries: []
      storage_policies: [{name: vsan-r1, limit_mb: null}]
      access: [{subject: ml-team, domain: example.com, type: group, role: edit}]
      limits: {cpu_mhz: null, memory_mb: 524288}
      zones:
        - name: zone-a
          vm_reservations: [{vm_class: l4-12c-rdma, count: 4}]
          disallow_unreserved_direct_path_usage: true
status:
  description:
    - For each namespace, its C(state) and vCenter's C(messages) about it.
    - C(state) is V(configuring), V(running), V(removing) or V(error).
  returned: success
  type: dict
  sample:
    ml: {state: running, messages: []}
query_result:
  description: The answer to O(query), or null without one.
  returned: success
  type: raw
"""

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._core.text import selector
from ..module_utils._kube_login.io.zones import with_all_settings
from ..module_utils._supervisor.io.namespace_list import read_namespaces
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    scope, names = parse_scope(task.params), selector(task.params["names"], "names")
    vcenter = open_vcenter(task)
    found = read_namespaces(vcenter, scope, names)
    if task.params["zone_settings"]:
        found = with_all_settings(task, vcenter, found)
    status = {item.name: {"state": item.state, "messages": list(item.problems)} for item in found.namespaces}
    return Plan({"namespaces": found.rows(), "status": status}, warnings=found.unread)


def main() -> None:
    spec = vcenter_spec(names={"type": "raw"}, zone_settings={"type": "bool", "default": False})
    run(spec, make_plan, query_key="namespaces")


if __name__ == "__main__":
    main()
