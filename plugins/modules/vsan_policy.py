#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vsan_policy
short_description: Manage a vSAN storage policy and bind it to vSphere Namespaces
description:
  - Creates, edits or deletes a VM storage policy. A rule that you omit is not changed, and neither are rules that this
    module does not manage, such as tags and space reservation.
  - Fails if the cluster has too few hosts for the policy. RAID 1 needs 3, 5 or 7 hosts for 1, 2 or 3 failures. RAID 5
    needs 4 hosts, or 3 on vSAN ESA. RAID 6 needs 6.
  - A policy belongs to the whole vCenter. O(cluster) only selects the hosts to count. Without it, the check passes if
    any one vSAN cluster has enough hosts.
version_added: 0.2.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
options:
  name:
    description: The name of the policy, with at most 80 characters.
    type: raw
    required: true
  state:
    description: V(absent) is refused while a VM, a volume or a vSphere Namespace uses the policy.
    type: str
    choices: [present, absent]
    default: present
  description:
    description: The description of the policy.
    type: str
  failures_to_tolerate:
    description: How many hosts may fail, from 0 to 3. A new policy gets 1, or what its O(raid) implies.
    type: int
  raid:
    description:
      - V(1) mirrors. V(5) and V(6) use erasure coding, which saves space, and tolerate 1 and 2 failures. V(0) keeps a
        single copy. You can also write a level as V(RAID-5).
      - A new policy gets V(1). To change an existing policy to a level that tolerates a different number of failures,
        also set O(failures_to_tolerate).
    type: raw
  stripes:
    description: The number of disk stripes for each copy, from 1 to 12. A new policy gets 1.
    type: int
  namespaces:
    description:
      - vSphere Namespaces to bind the policy to. Their VKS clusters then have it as a storage class.
      - This option never removes a binding and never creates a namespace. M(gpuops.vsphere.supervisor_namespace) sets
        limits and unbinds.
    type: raw
  check_hosts:
    description: Set it to V(false) for a two-node or stretched cluster, whose witness this module does not count.
    type: bool
    default: true
  timeout:
    description: Seconds to wait for each namespace to accept the policy.
    type: int
    default: 600
notes:
  - Needs the privileges C(StorageProfile.View) and C(StorageProfile.Update), and C(Namespaces.Configure) for
    O(namespaces).
  - A changed rule applies only to new volumes. The module never reapplies a policy to existing ones, and warns if there
    are any.
seealso:
  - module: gpuops.vsphere.vsan_services
  - module: gpuops.vsphere.supervisor_namespace
"""

EXAMPLES = r"""
- name: Mirror Kubeflow's volumes, and stripe them over two disks
  gpuops.vsphere.vsan_policy:
    name: vsan-r1
    cluster: GPU Cluster
    failures_to_tolerate: 1
    raid: 1
    stripes: 2
    namespaces: [ml]

- name: Save space on data sets
  gpuops.vsphere.vsan_policy:
    name: vsan-r5
    raid: 5
"""

RETURN = r"""
policy:
  description:
    - The policy, or null if it is absent. In check mode, a new one has no C(id).
    - The three rules are null in a policy that has none for vSAN.
  returned: success
  type: dict
  sample:
    name: vsan-r1
    id: 4d5f673c-536f-11e6-beb8-9e71128cae77
    description: ""
    failures_to_tolerate: 1
    raid: 1
    stripes: 2
namespaces_bound:
  description: The namespaces that this task binds the policy to. Each then gets a storage class for it.
  returned: success
  type: list
  elements: str
unmet:
  description:
    - In check mode, the missing prerequisites, each with C(kind), C(name) and C(message). A real run fails if any is
      missing.
  returned: success
  type: list
  elements: dict
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
"""

from functools import partial
from typing import Any

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step, require_nothing_left
from ..module_utils._core.text import whole_number
from ..module_utils._storage import vsan_policy
from ..module_utils._storage.io.policy_bindings import bind_policy, read_namespaces
from ..module_utils._storage.io.vsan import read_vsan_of_each
from ..module_utils._storage.io.vsan_policy import read_policies, write_policy
from ..module_utils._storage.vsan_policy import StoragePolicy
from ..module_utils._supervisor.io.namespace import await_namespace
from ..module_utils._supervisor.io.supervisor import read_namespace_homes
from ..module_utils._vcenter.inventory import Scope, parse_scope
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.pbm import read_users
from ..module_utils._vcenter.io.session import open_vcenter
from ..module_utils._vcenter.io.vcenter import VCenter


def make_plan(task: Task) -> Plan:
    scope, request = parse_scope(task.params), vsan_policy.parse_request(task.params)
    timeout = whole_number(task.params["timeout"], "timeout", 1)
    vcenter = open_vcenter(task)
    rest = vcenter.rest

    def read() -> StoragePolicy | None:
        return vsan_policy.find_policy(request, read_policies(vcenter))

    def wanted_from(found: StoragePolicy | None) -> StoragePolicy | None:
        return vsan_policy.wanted_policy(request, found) if request.present else None

    current = read()
    wanted = wanted_from(current)
    warnings = check(vcenter, current, wanted, scope if task.params["check_hosts"] else None)
    known = list(read_namespace_homes(rest)) if request.namespaces else []
    namespaces = read_namespaces(rest, [name for name in request.namespaces if name in known])
    unbound = vsan_policy.unbound(request, current, namespaces)

    def bind(namespace: str) -> None:
        bind_policy(rest, namespace, vsan_policy.require_stored(request, current or read()))

    def confirm() -> dict[str, Any]:
        found = read()
        require_nothing_left(vsan_policy.describe(found, wanted_from(found)))
        settled = filter(None, (await_namespace(rest, name, True, timeout) for name in request.namespaces))
        left = vsan_policy.unbound(request, found, list(settled))
        require_nothing_left([vsan_policy.describe_binding(request, name) for name in left], may_resend=True)
        return {"policy": vsan_policy.row(found)}

    changes = vsan_policy.describe(current, wanted)
    steps = [Step(changes, partial(write_policy, vcenter.soap, current, wanted))] if changes else []
    steps += [Step([vsan_policy.describe_binding(request, name)], partial(bind, name)) for name in unbound]
    return Plan(
        result={"policy": vsan_policy.row(wanted), "namespaces_bound": list(unbound)},
        steps=steps,
        before=vsan_policy.diff_side(current, [name for name in request.namespaces if name not in unbound]),
        after=vsan_policy.diff_side(wanted, request.namespaces),
        unmet=vsan_policy.missing_namespaces(request, known),
        warnings=warnings,
        confirm=confirm,
    )


def check(
    vcenter: VCenter, current: StoragePolicy | None, wanted: StoragePolicy | None, scope: Scope | None
) -> list[str]:
    """Gives the warnings. Without `scope`, hosts are not counted."""
    warnings = []
    if current and not wanted:
        namespaces = read_namespaces(vcenter.rest, read_namespace_homes(vcenter.rest))
        vsan_policy.refuse_deleting_in_use(current, read_users(vcenter.soap, current.id, current.name), namespaces)
    if wanted and vsan_policy.changes_rules(current, wanted):
        if scope is not None:
            clusters, unread = read_vsan_of_each(vcenter, vcenter.inventory.clusters(scope))
            if vsan_policy.changes_protection(current, wanted):
                vsan_policy.require_enough_hosts(wanted, clusters, str(scope), unread)
            warnings += vsan_policy.stripe_caveats(wanted, clusters)
        if current:
            warnings += vsan_policy.reapply_caveats(current, len(read_users(vcenter.soap, current.id, current.name)))
    return warnings


def main() -> None:
    spec = vcenter_spec(
        name={"type": "raw", "required": True},
        state={"type": "str", "choices": ["present", "absent"], "default": "present"},
        description={"type": "str"},
        failures_to_tolerate={"type": "int"},
        raid={"type": "raw"},
        stripes={"type": "int"},
        namespaces={"type": "raw"},
        check_hosts={"type": "bool", "default": True},
        timeout={"type": "int", "default": 600},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
