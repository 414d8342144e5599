#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: dpp_capacity
short_description: Count the consumed and the remaining capacity of each GPU profile
description:
  - Counts slots. A slot is the capacity for one vGPU or one passthrough device.
  - On vSphere 9, the figures come from vCenter's DirectPath Profiles. On vSphere 7 and 8, the module estimates the
    same rows from the hosts' GPUs, their modes and the running VMs.
  - O(cluster) returns rows for that cluster, and O(esxi_hostname) returns rows for those hosts. O(per_host) returns
    both kinds. If you set no scope, every cluster and standalone host has rows.
  - Profiles compete for the same GPUs. Do not add up the rows of different profiles, and do not expect C(remaining) to
    equal C(max) minus C(consumed).
  - An unknown figure is null, never 0, and C(problem) gives the reason. A host that cannot be read has null rows, and
    its cluster's rows are marked C(partial). The task fails only if nothing in scope can be read.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.hosts
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
options:
  names:
    description:
      - One DirectPath Profile name or a list. A name that does not exist is an error. Needs vCenter 9.
      - You can combine O(names), O(ids), O(vgpu_profiles), O(directpath_devices) and O(device_groups). If you set none
        of them, the module counts every DirectPath Profile. If vCenter has no DirectPath Profiles, it counts the vGPU
        profiles that the hosts offer and the devices that are active in passthrough.
    type: raw
  ids:
    description: One DirectPath Profile id or a list. Needs vCenter 9.
    type: raw
  vgpu_profiles:
    description:
      - One vGPU profile, such as V(nvidia_l4-3b), or a list. It needs no DirectPath Profile.
      - A profile that no GPU in scope could serve is an error.
    type: raw
  directpath_devices:
    description:
      - One Dynamic DirectPath IO device or a list. You can give just the value of C(device) as a string. The device
        needs no DirectPath Profile.
      - A C(vendor:device) that no host has gives rows with 0.
    type: raw
    suboptions:
      device:
        description:
          - A hexadecimal C(vendor:device), such as V(15b3:101d).
          - A PCI address (in quotes) or the name that vCenter shows is looked up on the hosts in scope.
        type: raw
        required: true
      label:
        description: Count only the devices that have this hardware label.
        type: raw
  device_groups:
    description:
      - The name of one vendor device group, such as an NVLink pair, or a list. It needs no DirectPath Profile.
      - Only vCenter 9 can count device groups. On older versions, the figures are null.
    type: raw
    version_added: 0.3.0
  per_host:
    description: Return rows for each cluster in scope and for each of its hosts in scope.
    type: bool
    default: false
  source:
    description:
      - V(vcenter) asks vCenter, which needs vCenter 9.0 and pyvmomi 9.0 or later.
      - V(estimate) calculates the figures. It cannot see the reservations of vSphere 9, and counts them as remaining.
      - V(auto) asks vCenter where it can, and otherwise estimates. Each row names its source.
    type: str
    choices: [auto, vcenter, estimate]
    default: auto
  gpus:
    description: Also list each GPU in RV(gpus). This needs no additional request.
    type: bool
    default: false
  new_nodes:
    description:
      - Check whether the hosts have enough vGPU slots and DirectPath devices for new nodes of VKS clusters. The
        answer is in RV(fit).
      - The rows then cover the nodes' devices on the clusters and hosts of the namespace's Supervisor, and RV(gpus)
        is returned too.
      - You cannot combine this option with O(esxi_hostname) or with the options that select profiles.
      - If a read fails, the task still succeeds and RV(fit.fits) is null.
    type: dict
    version_added: 0.3.0
    suboptions:
      namespace:
        description: The vSphere Namespace of the nodes. If it does not exist yet, the hosts of O(cluster) are used.
        type: str
        required: true
      node_changes:
        description: The pools that gain, lose or replace nodes, as M(gpuops.vsphere.tkg_cluster) returns them.
        type: list
        elements: dict
        required: true
        suboptions:
          pool:
            description: The name of the pool.
            type: str
            required: true
          vm_class:
            description: The VM class of its nodes. Required unless O(new_nodes.node_changes[].nodes=0).
            type: str
          vm_class_before:
            description: The VM class that its nodes have now. The default is the value of C(vm_class).
            type: str
          nodes:
            description: How many nodes it will have.
            type: int
            required: true
          nodes_before:
            description: How many nodes it has now.
            type: int
            default: 0
          replaced:
            description: Whether its nodes are replaced.
            type: bool
            default: false
          needs_spare_node:
            description: Whether a new node has to start before an old node is removed.
            type: bool
            default: false
          zone:
            description: The vSphere Zone of its nodes. If you omit it, the hosts of every zone are used.
            type: str
          os:
            description: Ignored.
            type: str
          starts_nodes:
            description: Ignored.
            type: bool
      planned_vm_classes:
        description:
          - VM classes to use instead of their versions in vCenter, as M(gpuops.vsphere.vm_class_pci) returns them in
            check mode. Only C(name), C(vgpus), C(directpath_devices) and C(device_groups) are read.
        type: list
        elements: dict
      planned_namespaces:
        description:
          - Namespaces whose zones are about to change, as M(gpuops.vsphere.supervisor_namespace) returns them in check
            mode. Only C(name) and C(zones) are read.
        type: list
        elements: dict
notes:
  - On vSphere 9, O(new_nodes) also logs in to the Supervisor, because only the Supervisor shows the namespace's
    reservations. This needs the Python library C(kubernetes) and the role C(view) in the namespace. Without them,
    RV(fit.fits) is null if slots are missing but reserved slots might cover the shortage.
  - Needs only the Read-only role (C(System.View) and C(System.Read)), on the hosts in scope and on all their VMs.
  - Sends one capacity query for each cluster or host that has rows, however many profiles there are.
seealso:
  - module: gpuops.vsphere.dpp
  - module: gpuops.vsphere.dpp_info
  - module: gpuops.vsphere.vgpu_consolidate
"""

EXAMPLES = r"""
- name: Ask for the capacity of a cluster and its hosts, and for what runs on each GPU
  gpuops.vsphere.dpp_capacity:
    cluster: GPU Cluster
    per_host: true
    gpus: true
  register: report

- name: Ask how many more desktops fit on one host
  gpuops.vsphere.dpp_capacity:
    esxi_hostname: vdi01.example.com
    names: NEW --> NVIDIA L4-3B profile
    query: "[0].remaining"
  register: free

- name: Ask, on any vSphere version, how many would still fit after the worst host failure
  gpuops.vsphere.dpp_capacity:
    cluster: GPU Cluster
    vgpu_profiles: nvidia_l4-12c
    query: "[0].remaining_if_host_fails"
  register: headroom

- name: Ask whether two more nodes of a VM class would get their GPUs
  gpuops.vsphere.dpp_capacity:
    new_nodes:
      namespace: ml
      node_changes:
        - {pool: gpu, vm_class: l4-12c, nodes_before: 2, nodes: 4}
  register: answer
  failed_when: answer.fit.fits is false
"""

RETURN = r"""
capacity:
  description: One row for each profile on each cluster or host. Each cluster comes before its hosts.
  returned: success
  type: list
  elements: dict
  contains:
    scope:
      description: V(cluster) or V(host).
      type: str
    cluster:
      description: The cluster's name, or null for a standalone host. C(cluster_moid) has its MOID.
      type: str
    host:
      description: The host's name, or null in a cluster's row. C(host_moid) has its MOID.
      type: str
    profile:
      description: The DirectPath Profile's name, or null without one. C(profile_id) has its id.
      type: str
      sample: NEW --> NVIDIA L4-3B profile
    vgpu_profile:
      description: The vGPU profile, or null for another kind of device.
      type: str
      sample: nvidia_l4-3b
    directpath_device:
      description: The passthrough device, with C(device) and C(label), or null for another kind.
      type: dict
    device_group:
      description: The device group, or null for another kind.
      type: str
      version_added: 0.3.0
    consumed:
      description: The slots that running VMs use.
      type: int
      sample: 1
    remaining:
      description:
        - The slots that are free and not reserved.
        - The estimate does not count hosts that are in maintenance mode or unreachable.
      type: int
      sample: 7
    remaining_at_least:
      description: The same as C(remaining). If the estimate has no exact figure, the number that certainly fits.
      type: int
    max:
      description: The slots that would be free if no VM were running.
      type: int
      sample: 8
    unused_reservation:
      description: The slots that are reserved but unused. The estimate gives 0 before vSphere 9, and null from 9 on.
      type: int
    remaining_if_host_fails:
      description:
        - The slots that would remain after the worst failure of one host, once that host's VMs with this profile have
          restarted on the other hosts. Its VMs with other profiles are not deducted.
        - Null in a host's row. Without O(per_host), it is also null where the estimate does not agree with vCenter.
      type: int
    zero_reason:
      description:
        - Why C(remaining) is 0, and otherwise null.
        - V(full), V(locked_to_another_size) and V(reserved) mean that the capacity is taken.
        - V(maintenance), V(unreachable), V(passthrough), V(no_driver), V(not_shared_direct) and V(not_in_passthrough)
          mean that the state or the settings of the hosts make the device unavailable.
        - V(other_mode) means that the profile is a MIG profile and the GPUs are time-sliced, or the reverse.
        - V(not_offered) means that the host driver lacks the profile, and V(no_device) that the hardware is absent.
      type: str
    problem:
      description: Why a figure is null.
      type: str
    partial:
      description:
        - Whether a host or VM that the row should cover could not be reached or read, or the row's own query failed.
        - The estimate omits such a host from its cluster's sums, but vCenter's own sums may include it.
      type: bool
    source:
      description: V(vcenter) or V(estimate).
      type: str
gpus:
  description:
    - With O(gpus), each GPU of the reachable hosts in scope, and otherwise null.
    - C(mode) is V(same_size), V(mixed_size), V(mig), V(passthrough), V(shared) or V(no_driver).
    - C(free_gb) is the memory that no VM uses, and C(stranded_gb) is the part of it that no new vGPU can use. If
      C(locked_to_size_gb) is set, the GPU accepts only vGPUs of that size.
  returned: success
  type: list
  elements: dict
  sample:
    - cluster: VDI Cluster
      cluster_moid: domain-c9
      host: vdi01.example.com
      host_moid: host-20
      in_maintenance: false
      address: "0000:3b:00.0"
      id: "10de:27b8"
      name: AD104GL [L4]
      model: L4
      mode: same_size
      vms: [{name: desktop-1, moid: vm-19, vgpu_profiles: [nvidia_l4-3b]}]
      memory_gb: 24
      used_gb: 3
      free_gb: 21
      stranded_gb: 0
      locked_to_size_gb: 3
      problem: null
fit:
  description: The answer to O(new_nodes), or null without it.
  returned: success
  type: dict
  version_added: 0.3.0
  contains:
    fits:
      description: Whether the nodes fit together, or null if that is not known.
      type: bool
    reason:
      description: What is missing and whether vMotions would free it, or what is not known. Null if the nodes fit.
      type: str
    gpu_classes:
      description: The VM classes of the nodes that have an NVIDIA GPU.
      type: list
      elements: str
query_result:
  description: The result of O(query), or null if you set no query.
  returned: success
  type: raw
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ..module_utils._capacity import rows as capacity
from ..module_utils._capacity.dpp import parse_selection
from ..module_utils._capacity.io.capacity import hosts_behind, read_capacity, read_loads, read_profiles_if_any
from ..module_utils._capacity.io.dpp import read_profiles
from ..module_utils._capacity.usage import gpu_rows
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._core.text import selector
from ..module_utils._kube_login.io.zones import supervisor_kube
from ..module_utils._supervisor.supervisor import Supervisor
from ..module_utils._supervisor.zones import Zones
from ..module_utils._tkg.io.slots import plan_fit
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import host_spec
from ..module_utils._vcenter.io.session import open_vcenter
from ..module_utils._vcenter.io.vcenter import VCenter

NODE_CHANGE = {
    "pool": {"type": "str", "required": True},
    "vm_class": {"type": "str"},
    "vm_class_before": {"type": "str"},
    "nodes": {"type": "int", "required": True},
    "nodes_before": {"type": "int", "default": 0},
    "replaced": {"type": "bool", "default": False},
    "needs_spare_node": {"type": "bool", "default": False},
    "zone": {"type": "str"},
    "os": {"type": "str"},
    "starts_nodes": {"type": "bool"},
}
NEW_NODES = {
    "namespace": {"type": "str", "required": True},
    "node_changes": {"type": "list", "elements": "dict", "required": True, "options": NODE_CHANGE},
    "planned_vm_classes": {"type": "list", "elements": "dict"},
    "planned_namespaces": {"type": "list", "elements": "dict"},
}
SELECTORS = ("esxi_hostname", "names", "ids", "vgpu_profiles", "directpath_devices", "device_groups")


def make_plan(task: Task) -> Plan:
    if task.params["new_nodes"] is None:
        return read_figures(open_vcenter(task), task.params)
    return plan_fit(task, read_figures, partial(read_namespace_zones, task))


def read_namespace_zones(task: Task, vcenter: VCenter, supervisor: Supervisor, namespace: str) -> Zones:
    # Imported late, so that no other task loads the Kubernetes client.
    from ..module_utils._tkg.io.zones import read_zones

    return read_zones(supervisor_kube(task, vcenter, supervisor), namespace)


def read_figures(vcenter: VCenter, params: Mapping[str, Any]) -> Plan:
    scope, selection, source = parse_scope(params), parse_selection(params), params["source"]
    devices = capacity.parse_devices(params["directpath_devices"])
    groups = selector(params["device_groups"], "device_groups") or ()
    needs_profiles = selection.names or selection.ids or source == capacity.VCENTER
    profiles = (read_profiles if needs_profiles else read_profiles_if_any)(vcenter.soap)
    targets = capacity.targets(vcenter.inventory, scope, params["per_host"])
    loads = read_loads(vcenter.soap, hosts_behind(vcenter.inventory, targets))
    hosts = [load.host for load in loads]
    subjects = capacity.select_subjects(selection, profiles, hosts, str(scope), devices, groups)
    table = read_capacity(vcenter, subjects, targets, source, loads)
    rows = [capacity.row(target, *pair) for target in targets for pair in zip(subjects, table[target])]
    in_scope = set(vcenter.inventory.hosts(scope))
    gpus = gpu_rows(load for load in loads if load.host.ref in in_scope) if params["gpus"] else None
    warnings = capacity.warnings(hosts, subjects, str(scope), rows)
    return Plan({"capacity": rows, "gpus": gpus, "fit": None}, warnings=warnings)


def main() -> None:
    spec = host_spec(
        names={"type": "raw"},
        ids={"type": "raw"},
        vgpu_profiles={"type": "raw"},
        directpath_devices={"type": "raw"},
        device_groups={"type": "raw"},
        per_host={"type": "bool", "default": False},
        source={"type": "str", "choices": ["auto", "vcenter", "estimate"], "default": "auto"},
        gpus={"type": "bool", "default": False},
        new_nodes={"type": "dict", "options": NEW_NODES},
    )
    run(spec, make_plan, query_key="capacity", mutually_exclusive=[("new_nodes", option) for option in SELECTORS])


if __name__ == "__main__":
    main()
