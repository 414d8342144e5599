#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_info
short_description: List the GPUs and passthrough-capable NICs of ESXi hosts
description:
  - Lists the devices of each host, with their configured and active modes and the VMs that use them, and shows whether
    a reboot is pending. It also reports the settings that differ between the GPU hosts of a cluster.
  - The module reads the whole vCenter unless you set a scope. A host that cannot be reached or read is listed with its
    C(state), and its unknown values are null. The task fails only if no host in scope can be read.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.hosts
  - gpuops.vsphere.attributes.read
  - gpuops.vsphere.query
options:
  driver_packages:
    description:
      - Whether to also read the NVIDIA packages of each GPU host. Before vSphere 9.1, this is the only way to get the
        driver version.
      - This takes one request for each GPU host, and needs the privilege C(Host.Config.Image).
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: List the GPUs of a cluster
  gpuops.vsphere.gpu_info:
    cluster: GPU Cluster
  register: gpus

- name: Find the hosts that wait for a reboot
  gpuops.vsphere.gpu_info:
    query: "[?reboot_required].name"
  register: pending
"""

RETURN = r"""
hosts:
  description:
    - The hosts in scope. C(state) is V(connected), V(not_responding), V(disconnected) or V(unreadable).
    - C(problem) says why the host, its packages or one of its VMs could not be read, and is otherwise null.
    - A device's C(configured_mode) and C(active_mode) are V(passthrough), V(sriov), V(shared_direct), V(shared),
      V(basic) (a GPU with no driver) or V(host) (a NIC that ESXi itself uses).
  returned: success
  type: list
  elements: dict
  sample:
    - name: esx01.example.com
      moid: host-10
      cluster: GPU Cluster
      state: connected
      problem: null
      in_maintenance: false
      version: 9.0.0
      reboot_required: false
      graphics_type: shared_direct
      assignment_policy: performance
      driver: {loaded: true, version: null, packages: null}
      vgpu_profiles: [nvidia_l4-12c, nvidia_l4-24c]
      devices:
        - address: "0000:3b:00.0"
          id: "10de:27b8"
          name: AD104GL [L4]
          kind: gpu
          label: null
          passthrough_capable: true
          configured_mode: shared_direct
          active_mode: shared_direct
          vgpu_mode: same_size
          virtual_functions: 0
          memory_mb: 24576
          vms: [{name: worker-1, moid: vm-42, vgpus: [nvidia_l4-12c]}]
drift:
  description: The settings in which the reachable GPU hosts of one cluster differ.
  returned: success
  type: list
  elements: dict
  sample:
    - cluster: GPU Cluster
      setting: graphics_type
      values:
        - {value: shared, hosts: [esx04.example.com]}
        - {value: shared_direct, hosts: [esx01.example.com, esx02.example.com]}
query_result:
  description: The result of O(query), or null if O(query) is not set.
  returned: success
  type: raw
"""

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._hosts.facts import drift
from ..module_utils._hosts.io.facts import read_host_rows
from ..module_utils._vcenter.host import problem_warnings
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import host_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    scope = parse_scope(task.params)
    hosts, rows = read_host_rows(open_vcenter(task), scope, task.params["driver_packages"])
    return Plan({"hosts": rows, "drift": drift(hosts, rows)}, warnings=problem_warnings(hosts))


def main() -> None:
    run(host_spec(driver_packages={"type": "bool", "default": False}), make_plan, query_key="hosts")


if __name__ == "__main__":
    main()
