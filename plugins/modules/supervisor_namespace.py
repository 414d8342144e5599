#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: supervisor_namespace
short_description: Manage a vSphere Namespace and its VM classes, libraries, storage policies, access and quotas
description:
  - Creates, edits or deletes a vSphere Namespace on a Supervisor, and waits until the namespace is running or deleted.
  - The lists that you give are added to the existing bindings, unless you set O(exclusive). A list that you omit is
    never changed.
  - O(cluster) selects the Supervisor for a new namespace. You can omit it if the vCenter has only one Supervisor.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
  - gpuops.vsphere.items
options:
  name:
    description: The name of the namespace, with at most 63 lower-case letters, digits and inner hyphens.
    type: raw
  state:
    description: V(absent) deletes the whole namespace. It cannot be combined with bindings, O(limits) or O(zones).
    type: str
    choices: [present, absent]
    default: present
  description:
    description: The description of the namespace, as free text.
    type: str
  vm_classes:
    description: Names of VM classes to bind.
    type: raw
  content_libraries:
    description: Names or ids of content libraries to bind.
    type: raw
  storage_policies:
    description: One storage policy to bind, or a list. An entry can be a plain string, which is read as C(name).
    type: raw
    suboptions:
      name:
        description: The storage policy.
        type: raw
        required: true
      limit_mb:
        description: The most storage of this policy that the namespace may use, in MB. V(0) removes the limit.
        type: int
  access:
    description: Who may use the namespace, as one entry or a list.
    type: raw
    suboptions:
      subject:
        description: The name of the user or group.
        type: raw
        required: true
      domain:
        description: The identity domain of the user or group, such as V(vsphere.local).
        type: raw
        required: true
      type:
        description: Whether C(subject) is a user or a group.
        type: str
        choices: [user, group]
        required: true
      role:
        description: The role of the user or group in the namespace.
        type: str
        choices: [view, edit, owner]
        required: true
  limits:
    description:
      - The most CPU and memory that the namespace's VMs and pods may use together. A key that is omitted or null is not
        changed.
    type: raw
    version_added: 0.3.0
    suboptions:
      cpu_mhz:
        description: The CPU limit in MHz, at least 10. V(0) removes the limit.
        type: int
      memory_mb:
        description: The memory limit in MB. V(0) removes the limit.
        type: int
  zones:
    description:
      - The vSphere Zones of the namespace, as one entry or a list. An entry can be a plain string, which is read as
        C(name). Needs vCenter 9.0 or later.
      - A new namespace gets only these zones. Without this option, it gets the zones of its Supervisor.
      - vSphere has no GPU limit. To get the same effect, reserve VMs of a GPU class and set
        C(disallow_unreserved_direct_path_usage).
      - vCenter never returns the settings of a zone, so the module reads them from the Supervisor with the same
        account. This needs the Python library C(kubernetes), and at least the role C(view) in the namespace.
    type: raw
    version_added: 0.3.0
    suboptions:
      name:
        description:
          - A zone of the Supervisor. M(gpuops.vsphere.supervisor_namespace_info) lists the zones of a namespace.
        type: raw
        required: true
      vm_reservations:
        description: How many VMs of each class are guaranteed their CPU, memory and devices in this zone.
        type: raw
        suboptions:
          vm_class:
            description: A VM class that is bound to the namespace.
            type: raw
            required: true
          count:
            description: The number of VMs. V(0) releases the reservation.
            type: int
            required: true
      disallow_unreserved_direct_path_usage:
        description: Let only VMs with a reservation use vGPUs and other DirectPath devices in this zone.
        type: bool
  exclusive:
    description: Treat each list that you give as the exact list, and unbind whatever is not in it.
    type: bool
    default: false
  force:
    description:
      - Allow the changes below, which are otherwise refused.
      - Delete a namespace that has VMs, volumes or vSphere Pods. They are deleted with it.
      - With O(exclusive), unbind a VM class or a storage policy that the namespace's VMs or volumes use.
      - Make either of these changes when the account cannot see the namespace's VMs or volumes.
      - With O(exclusive), remove a zone. No VM or pod of the namespace can then start in the zone, and the zone is
        removed once it is empty.
    type: bool
    default: false
  assume_deleted_nodes:
    description:
      - Only for check mode with O(state=absent). Maps the name of a namespace to the nodes of the clusters that an
        earlier task would delete.
      - These nodes do not block the deletion. The volumes and pods of such a namespace are checked only by the real
        run.
    type: dict
    version_added: 0.3.0
  timeout:
    description:
      - Seconds to wait for the namespace to run or to be deleted. The wait for reservations gets the same time again.
    type: int
    default: 600
notes:
  - The account needs the privilege C(Namespaces.Configure), and C(StorageProfile.View) to look up storage policies. To
    delete a namespace or unbind a policy without O(force), it also needs C(Cns.Searchable) to see the volumes.
  - Adding a zone also needs C(Namespaces.Manage).
  - vCenter replaces a whole list on each write and has no version check, so two jobs that edit one namespace at the
    same moment can undo each other's change. The module reads the namespace again two seconds after its write, and
    resends what is missing.
seealso:
  - module: gpuops.vsphere.vm_class_pci
  - module: gpuops.vsphere.tkg_cluster
"""

EXAMPLES = r"""
- name: Give the ML team a namespace with a GPU class
  gpuops.vsphere.supervisor_namespace:
    name: ml
    cluster: GPU Cluster
    vm_classes: [best-effort-medium, l4-12c-rdma]
    storage_policies:
      - name: vsan-r1
    access:
      - {subject: ml-team, domain: example.com, type: group, role: edit}

- name: Guarantee the team four GPU nodes, and allow it no more
  gpuops.vsphere.supervisor_namespace:
    name: ml
    limits: {memory_mb: 524288}
    zones:
      - name: zone-a
        vm_reservations: [{vm_class: l4-12c-rdma, count: 4}]
        disallow_unreserved_direct_path_usage: true

- name: Unbind every class but one
  gpuops.vsphere.supervisor_namespace:
    name: ml
    vm_classes: [best-effort-medium]
    exclusive: true
"""

RETURN = r"""
disruptions:
  description: The entries of RV(changes) that delete the contents of a namespace. A plan file lists them as outages.
  returned: success
  type: list
  elements: str
  version_added: 0.3.0
namespace:
  description:
    - The namespace, or null if it is absent. The lists and C(limits) are valid as input.
    - C(zones) is null unless O(zones) is given, and a zone's settings are null unless the task had to read them.
  returned: success, with O(name)
  type: dict
  sample:
    name: ml
    cluster: GPU Cluster
    cluster_moid: domain-c8
    state: running
    description: ""
    vm_classes: [best-effort-medium, l4-12c-rdma]
    content_libraries: []
    storage_policies: [{name: vsan-r1, limit_mb: null}]
    access: [{subject: ml-team, domain: example.com, type: group, role: edit}]
    limits: {cpu_mhz: null, memory_mb: 524288}
    zones: null
unmet:
  description:
    - The prerequisites that check mode found missing, each with C(kind), C(name) and C(message). Outside check mode,
      they fail the task.
  returned: success
  type: list
  elements: dict
namespaces:
  description: Each namespace that is present, as in RV(namespace).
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
from ..module_utils._core.plan import Plan, Step, require_nothing_left
from ..module_utils._core.text import whole_number
from ..module_utils._kube_login.io.zones import ZoneReader
from ..module_utils._supervisor import namespace
from ..module_utils._supervisor.io.namespace import await_namespace, current_namespace, read_catalogue, write_namespace
from ..module_utils._supervisor.io.namespace_contents import read_contents
from ..module_utils._supervisor.io.supervisor import require_supervisors
from ..module_utils._supervisor.io.zones import require_zones_supported
from ..module_utils._supervisor.namespace import Namespace
from ..module_utils._supervisor.supervisor import home_supervisor
from ..module_utils._supervisor.zones import zone_warnings
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    task.about.setdefault("disruptions", [])
    scope, request = parse_scope(task.params), namespace.parse_request(task.params)
    present, timeout = task.params["state"] == "present", whole_number(task.params["timeout"], "timeout", 1)
    vcenter = open_vcenter(task)
    rest = vcenter.rest
    if request.zones:
        require_zones_supported(vcenter.soap)
    supervisors = task.once((vcenter, scope), partial(require_supervisors, vcenter, scope))
    current = current_namespace(task, rest, request.name)
    if not current and not present:
        return Plan({"namespace": None}, before={}, after={}, unmet=[])
    supervisor = home_supervisor(request.name, current.cluster if current else None, supervisors, scope)
    zones = ZoneReader(task, vcenter, supervisor, request)
    current = zones.before(current)
    catalogue = read_catalogue(task, rest, request, current)
    start = current or Namespace(request.name, supervisor.moid)
    wanted = namespace.wanted_namespace(request, start, catalogue) if present else None
    contents = read_contents(vcenter.soap, current, wanted, catalogue)
    if not task.params["force"]:
        nodes = (task.params["assume_deleted_nodes"] or {}).get(request.name)
        if task.check_mode and not present and nodes is not None:
            contents = contents.without_cluster(nodes)
        namespace.refuse_losses(start, wanted, catalogue, contents)
    changes = namespace.describe(current, wanted, catalogue, contents)
    asked = {name: zone for name, zone in (start.zones or {}).items() if name in (request.zones or ())}
    not_in_effect = zone_warnings(request.name, asked)
    if present and not changes:
        namespace.require_no_error(start)

    def confirm() -> dict[str, Any]:
        found = await_namespace(rest, request.name, present, timeout)
        if found:
            found = zones.after(found, timeout)
            left = namespace.describe(found, namespace.wanted_namespace(request, found, catalogue), catalogue, contents)
            require_nothing_left(left, may_resend=True)
        return {"namespace": namespace.row(found, supervisor.name, catalogue)}

    # Only the route that names the Supervisor by its id creates a namespace with zones.
    supervisor_id = supervisor.id if request.zones else supervisor.zonal_id
    write = partial(write_namespace, rest, current, wanted, supervisor_id)
    deletes_workloads = not present and bool(str(contents))
    return Plan(
        result={"namespace": namespace.row(wanted, supervisor.name, catalogue)},
        steps=[Step(changes, write, disruptions=changes if deletes_workloads else ())] if changes else [],
        before=namespace.settings(current, catalogue) if current else {},
        after=namespace.settings(wanted, catalogue) if wanted else {},
        warnings=[] if changes else not_in_effect,
        unmet=namespace.unmet_bindings(request, catalogue),
        confirm=confirm,
        always_confirm=start.state != "running" or bool(not_in_effect),
    )


def main() -> None:
    spec = vcenter_spec(
        name={"type": "raw"},
        state={"type": "str", "choices": ["present", "absent"], "default": "present"},
        description={"type": "str"},
        vm_classes={"type": "raw"},
        content_libraries={"type": "raw"},
        storage_policies={"type": "raw"},
        access={"type": "raw"},
        limits={"type": "raw"},
        zones={"type": "raw"},
        exclusive={"type": "bool", "default": False},
        force={"type": "bool", "default": False},
        assume_deleted_nodes={"type": "dict"},
        timeout={"type": "int", "default": 600},
    )
    run_one_or_many(spec, make_plan, Kind("namespace", "namespace", "namespaces"))


if __name__ == "__main__":
    main()
