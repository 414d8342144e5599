#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_usage_info
short_description: Show who uses the GPUs, and which GPUs are idle
description:
  - Adds up the allocated GPU memory by VKS cluster, vSphere Namespace, folder or custom attribute. VMs that have a GPU
    but are powered off or suspended are counted separately.
  - Reads vCenter's performance counters to determine whether each GPU is free, idle or busy. The guests need no agent.
  - A GPU without samples is reported as unknown, never as idle. vCenter measures whole GPUs, so the module cannot
    determine which VM on a shared GPU causes the load.
version_added: 0.3.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.hosts
  - gpuops.vsphere.usage
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
notes:
  - Needs only the Read-only role (C(System.View) and C(System.Read)), on the hosts in scope, their VMs and the VMs'
    folders.
  - The GPUs and VMs of an unreachable host are skipped with a warning.
seealso:
  - module: gpuops.vsphere.dpp_capacity
  - module: gpuops.vsphere.gpu_capacity_report
"""

EXAMPLES = r"""
- name: Ask how much GPU memory each vSphere Namespace uses
  gpuops.vsphere.gpu_usage_info:
    cluster: GPU Cluster
    group_by: namespace
  register: by_namespace

- name: Find the VMs whose GPU was idle in the last week, as far back as vCenter has samples
  gpuops.vsphere.gpu_usage_info:
    load_hours: 168
  register: week

- name: List these VMs
  ansible.builtin.debug:
    msg: "{{ item.name }} of {{ item.group }} has left {{ item.memory_gb }} GB idle for {{ item.idle_hours }} hours"
  loop: "{{ week.idle }}"
"""

RETURN = r"""
usage:
  description: One row for each group, the largest first. O(query) applies to this list.
  returned: success
  type: list
  elements: dict
  contains:
    group:
      description: The group's name, or null for the VMs that are in none or cannot be read.
      type: str
      sample: ml/training
    kind:
      description: V(cluster), V(namespace), V(folder) or V(attribute), or null if C(group) is null.
      type: str
    vms:
      description: How many of its running VMs use a GPU or a part of one.
      type: int
      sample: 2
    allocated_gb:
      description:
        - The GPU memory that is allocated to these VMs. A GPU in passthrough counts with all of its memory.
        - Unless a row is C(partial), these add up to the C(used_gb) of RV(gpus).
      type: int
      sample: 24
    idle_gb:
      description:
        - The part of C(allocated_gb) that is on idle GPUs.
        - Null if none of the group's GPUs is known to be idle and the state of at least one is unknown.
      type: int
    powered_off_vms:
      description: How many of its VMs have a GPU but are powered off or suspended. Templates are not counted.
      type: int
    powered_off_gb:
      description: The GPU memory that these VMs would need if they started.
      type: int
    partial:
      description: Whether the sums are incomplete, because vCenter does not reveal a VM or the size of its vGPU.
      type: bool
gpus:
  description:
    - Each GPU of the reachable hosts.
    - Each row has the keys of C(gpus) in M(gpuops.vsphere.dpp_capacity), and also the keys below.
  returned: success
  type: list
  elements: dict
  contains:
    state:
      description:
        - V(free) means that no VM uses the GPU.
        - V(busy) means that at least one sample reached O(idle_percent).
        - V(idle) means that no sample reached O(idle_percent), vCenter has samples for at least half of the last
          hour, and every VM on the GPU has run for at least 30 minutes.
        - V(unknown) covers all other cases, such as a GPU that a VM uses in passthrough. A GPU in MIG mode is never
          V(idle).
      type: str
    load_problem:
      description: Why the state is V(unknown), and otherwise null.
      type: str
    average_percent:
      description: The mean utilisation of the whole GPU. Like the other figures, it is null without samples.
      type: float
    peak_percent:
      description: Its highest sample.
      type: float
    history:
      description: Up to 24 means in percent, for equal spans of time and the oldest first. A gap is null.
      type: list
      elements: int
    history_hours:
      description: The time that C(history) spans, which is less than O(load_hours) if vCenter keeps less.
      type: int
    idle_hours:
      description: For an idle GPU, the time that the samples cover, at most since its latest VM started.
      type: float
idle:
  description:
    - One row for each VM on each idle GPU.
    - With C(holds_other_gpus), the VM also has a GPU that is not known to be idle.
  returned: success
  type: list
  elements: dict
  sample:
    - name: desktop-1
      moid: vm-19
      group: /Lab/vm
      kind: folder
      cluster: VDI Cluster
      cluster_moid: domain-c9
      host: vdi01.example.com
      host_moid: host-20
      address: "0000:3b:00.0"
      vgpu_profiles: [nvidia_l4-3b]
      memory_gb: 3
      idle_hours: 24.0
      holds_other_gpus: false
powered_off:
  description: The VMs that have a GPU but are not running. C(power_state) is V(powered_off) or V(suspended).
  returned: success
  type: list
  elements: dict
  sample:
    - name: trainer-2
      moid: vm-31
      group: ml
      kind: namespace
      cluster: GPU Cluster
      host: esx01.example.com
      power_state: powered_off
      vgpu_profiles: [nvidia_l4-12c]
      memory_gb: 12
statistics_note:
  description: Why vCenter has less history than O(load_hours) asks for, or null.
  returned: success
  type: str
query_result:
  description: The result of O(query), or null if you set no query.
  returned: success
  type: raw
"""

from ..module_utils._capacity.io.capacity import read_loads
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._core.text import listing
from ..module_utils._usage.io.usage import read_usage
from ..module_utils._usage.request import SPEC, parse_request
from ..module_utils._vcenter.host import problem_warnings
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import host_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    scope, request = parse_scope(task.params), parse_request(task.params)
    vcenter = open_vcenter(task)
    loads = read_loads(vcenter.soap, vcenter.inventory.hosts(scope))
    found = read_usage(vcenter.soap, loads, request)
    hosts = [load.host for load in loads]
    warnings = [*problem_warnings(hosts), *found.warnings]
    if away := [f"{host.name} ({host.state})" for host in hosts if not host.reachable and not host.problem]:
        warnings.append(f"vCenter cannot reach {listing(away)}, so the GPUs and VMs there are not counted.")
    result = {"usage": found.usage, "gpus": found.gpus, "idle": found.idle, "powered_off": found.powered_off}
    return Plan({**result, "statistics_note": found.note}, warnings=warnings)


def main() -> None:
    run(host_spec(**SPEC), make_plan, query_key="usage")


if __name__ == "__main__":
    main()
