#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: dpp_capacity
short_description: Tell how many of each DirectPath Profile are consumed and how many remain
description:
  - O(cluster) gives rows for the cluster, O(esxi_hostname) for those hosts, and O(per_host) for both. With no scope,
    every cluster and standalone host has rows.
  - Profiles compete for the same GPUs, so do not add up the rows of different profiles, and do not take C(max) minus
    C(consumed) for C(remaining).
  - What vCenter does not know is null, with the reason in C(problem), and never 0.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.hosts
  - gpuops.vsphere.attributes.read
requirements:
  - vCenter 9.0 or later, and pyvmomi >= 9.0
options:
  names:
    description:
      - One profile name or a list. A name that does not exist is an error.
      - O(names), O(ids) and O(vgpu_profiles) add to each other. Without any of them, all profiles are meant.
    type: raw
  ids:
    description: One profile id or a list.
    type: raw
  vgpu_profiles:
    description: One vGPU profile, such as V(nvidia_l4-3b), or a list. It needs no DirectPath Profile.
    type: raw
  per_host:
    description: Give rows for each cluster in scope and for each of its hosts in scope.
    type: bool
    default: false
  source:
    description: Where the figures come from. Both values ask vCenter.
    type: str
    choices: [auto, vcenter]
    default: auto
seealso:
  - module: gpuops.vsphere.dpp_info
"""

EXAMPLES = r"""
- name: Ask for the capacity of a cluster and its hosts
  gpuops.vsphere.dpp_capacity:
    cluster: GPU Cluster
    per_host: true
  register: gpus

- name: Ask how many more desktops fit on one host
  gpuops.vsphere.dpp_capacity:
    esxi_hostname: vdi01.example.com
    names: NEW --> NVIDIA L4-3B profile
    query: "[0].remaining"
  register: free
"""

RETURN = r"""
capacity:
  description:
    - One row for each target and profile. Each cluster comes before its hosts.
    - C(consumed) is held by running VMs. C(remaining) is free and not reserved. C(unused_reservation) is reserved but
      idle. C(max) would fit if no VM ran.
  returned: success
  type: list
  elements: dict
  sample:
    - scope: host
      cluster: VDI Cluster
      cluster_moid: domain-c9
      host: vdi01.example.com
      host_moid: host-20
      profile: NEW --> NVIDIA L4-3B profile
      profile_id: q1Zr+8kW/3vNc0TdYb7uHs2LxE5aPm9G
      vgpu_profile: nvidia_l4-3b
      consumed: 1
      remaining: 7
      max: 8
      unused_reservation: 0
      source: vcenter
      problem: null
query_result:
  description: The answer to O(query), or null without one.
  returned: success
  type: raw
"""

from ..module_utils._domain import capacity
from ..module_utils._domain.capacity import Figures, Subject, Target
from ..module_utils._domain.dpp import parse_selection
from ..module_utils._domain.errors import NotFound
from ..module_utils._domain.inventory import parse_scope
from ..module_utils._domain.plan import Plan
from ..module_utils._options import host_spec
from ..module_utils._runner import Task, run
from ..module_utils._session import open_vcenter
from ..module_utils._vsphere.dpp import query_capacity, read_profiles
from ..module_utils._vsphere.host import read_host_states, read_hosts
from ..module_utils._waiting import side_by_side


def make_plan(task: Task) -> Plan:
    scope, selection = parse_scope(task.params), parse_selection(task.params)
    vcenter = open_vcenter(task)
    soap = vcenter.soap
    profiles = read_profiles(soap)
    if misses := selection.misses(profiles):
        raise NotFound(" ".join(misses))
    subjects = [Subject(profile, profile.vgpu_profile) for profile in selection.pick(profiles)]
    if uncovered := selection.uncovered_vgpus(profiles):
        hosts = read_hosts(soap, vcenter.inventory.hosts(scope))
        subjects += [Subject(None, capacity.offered_spelling(name, hosts, str(scope))) for name in uncovered]
    targets = capacity.targets(vcenter.inventory, scope, task.params["per_host"])
    states = read_host_states(soap, [target.host for target in targets if target.host])
    away = {host.ref: host.state for host in states if not host.reachable}

    def figures(target: Target) -> list[Figures]:
        if target.host in away:
            return [Figures(problem=f"the host is {away[target.host]}")] * len(subjects)
        return query_capacity(soap, subjects, target)

    rows = [
        capacity.row(target, subject, answer)
        for target, answers in zip(targets, side_by_side(figures, targets))
        for subject, answer in zip(subjects, answers)
    ]
    return Plan({"capacity": rows})


def main() -> None:
    spec = host_spec(
        names={"type": "raw"},
        ids={"type": "raw"},
        vgpu_profiles={"type": "raw"},
        per_host={"type": "bool", "default": False},
        source={"type": "str", "choices": ["auto", "vcenter"], "default": "auto"},
    )
    run(spec, make_plan, query_key="capacity")


if __name__ == "__main__":
    main()
