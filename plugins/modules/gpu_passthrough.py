#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_passthrough
short_description: Enable or disable PCI passthrough and SR-IOV on ESXi hosts
description:
  - Enables or disables passthrough or SR-IOV for GPUs, NICs and other PCI devices, and sets the hardware labels that
    Dynamic DirectPath IO uses to select a device. Devices that you do not name are not changed.
  - The module never reboots a host. RV(reboot_required) is true on every run until the settings are active.
  - If a running VM uses a device that has to change, or a host needs the device for its own networking or storage, the
    task fails before it changes any host. See O(when_in_use).
  - Hosts without a matching device are skipped. The task fails if no host has the device.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.hosts
  - gpuops.vsphere.vcenter.on_unreachable
  - gpuops.vsphere.vcenter.on_no_match
  - gpuops.vsphere.attributes
options:
  state:
    description:
      - V(present) enables passthrough, so that VMs can use the devices. V(absent) disables it, and keeps the devices'
        labels.
    type: str
    choices: [present, absent]
    default: present
  devices:
    description: One entry or a list of entries. A plain string is short for an entry that has only C(device).
    type: raw
    required: true
    suboptions:
      device:
        description:
          - A PCI address (V(0000:3b:00.0), in quotes), a hexadecimal C(vendor:device) (V(10de:27b8)), or the name that
            vCenter shows.
        type: raw
        required: true
      count:
        description:
          - The minimum number of matching devices to enable on each host. It never disables a device. If this is not
            set, the entry applies to every matching device.
          - The module first picks devices that already have the requested settings, and then idle devices in the order
            of their addresses.
        type: int
      label:
        description:
          - The hardware label to set. An empty string clears the label.
          - With the state V(absent), only the devices that have this label are disabled.
        type: raw
      virtual_functions:
        description:
          - Enables SR-IOV with this many virtual functions, instead of passing the whole device through. With the state
            V(absent), it disables SR-IOV.
          - If the device is an uplink of the host, the change takes effect at the next boot.
        type: int
      state:
        description: Overrides O(state) for this entry.
        type: str
        choices: [present, absent]
  when_in_use:
    description:
      - What to do about a host on which a running VM uses a device that has to change.
      - With V(fail), the task fails before it changes any host.
      - With V(defer), that host is not changed. Its entry in RV(hosts) lists the changes under C(deferred), and shows
        the state that is expected after them. Run the task again once the host is in maintenance mode, as the role
        C(esxi_gpu) does.
    type: str
    choices: [fail, defer]
    default: fail
    version_added: 0.3.0
  check_privileges:
    description:
      - Whether to check the privilege on every host that has to change before changing the first one, even in check
        mode. Use this in a play that must not stop half-way.
    type: bool
    default: false
    version_added: 0.2.0
notes:
  - Needs O(cluster) or O(esxi_hostname), and the privilege C(Host.Config.PciPassthru).
  - In check mode, RV(reboot_required) is based on whether each host reports that it can change passthrough without a
    reboot.
seealso:
  - module: gpuops.vsphere.gpu_info
  - module: gpuops.vsphere.vm_class_pci
"""

EXAMPLES = r"""
- name: Pass through every ConnectX-6 Dx in the cluster, and label it
  gpuops.vsphere.gpu_passthrough:
    cluster: GPU Cluster
    devices:
      - device: "15b3:101d"
        label: rdma
  register: passthrough

- name: Pass one L4 of a host through, and keep the others for vGPU
  gpuops.vsphere.gpu_passthrough:
    esxi_hostname: esx04.example.com
    devices:
      - device: "10de:27b8"
        count: 1

- name: Disable passthrough for one device
  gpuops.vsphere.gpu_passthrough:
    esxi_hostname: esx04.example.com
    state: absent
    devices: ["0000:3b:00.0"]
"""

RETURN = r"""
hosts:
  description: The hosts with a matching device.
  returned: success
  type: list
  elements: dict
  sample:
    - name: esx01.example.com
      moid: host-10
      reboot_required: true
      deferred: []
      devices:
        - address: "0000:86:00.0"
          id: "15b3:101d"
          name: MT2892 Family [ConnectX-6 Dx]
          kind: nic
          enabled: true
          active: false
          label: rdma
          virtual_functions: 0
          active_virtual_functions: 0
reboot_required:
  description: Whether a host needs a reboot to activate the settings of one of the named devices.
  returned: success
  type: bool
hosts_skipped:
  description: The hosts in scope that were skipped, each with C(name), C(moid) and C(reason).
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
from ..module_utils._core.plan import Plan, Step
from ..module_utils._hosts import passthrough
from ..module_utils._hosts.in_use import WHEN_IN_USE
from ..module_utils._hosts.io.matching import ON_NO_MATCH, read_reachable, require_host_privilege, require_match
from ..module_utils._hosts.io.passthrough import read_usage, update_passthrough
from ..module_utils._vcenter.host import hosts_result, skipped
from ..module_utils._vcenter.inventory import parse_write_scope
from ..module_utils._vcenter.io.host import read_hosts
from ..module_utils._vcenter.io.options import host_write_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    scope = parse_write_scope(task.params)
    requests = passthrough.parse_requests(task.params["devices"], task.params["state"])
    vcenter = open_vcenter(task)
    soap = vcenter.soap
    hosts, left_out = read_reachable(task, vcenter, scope)
    for request in requests:
        require_match(task, vcenter, scope, hosts, partial(passthrough.require_match, request))
    usage = read_usage(soap, [passthrough.plan_host(host, requests) for host in hosts])
    may_defer = task.params["when_in_use"] == "defer"
    plans = [passthrough.plan_host(host, requests, usage.get(host.moid), may_defer) for host in hosts]
    left_out += [skipped(plan.host, "no matching device") for plan in plans if not plan.devices]
    changing = [plan for plan in plans if plan.changes]
    to_write = [plan for plan in changing if not plan.deferred]
    if task.params["check_privileges"]:
        require_host_privilege(soap, [plan.host for plan in changing], "Host.Config.PciPassthru")

    def result(current: list[passthrough.HostPlan]) -> dict[str, Any]:
        return hosts_result([passthrough.host_row(plan) for plan in current if plan.devices], left_out)

    def confirm() -> dict[str, Any]:
        again = [passthrough.plan_host(host, requests) for host in read_hosts(soap, [host.ref for host in hosts])]
        passthrough.require_applied(to_write, again)
        return result([old if old.deferred else new for old, new in zip(plans, again)])

    return Plan(
        result=result(plans),
        steps=[
            Step(passthrough.describe(plan), partial(update_passthrough, soap, plan.host, plan.changes))
            for plan in to_write
        ],
        in_parallel=True,
        before={plan.host.name: passthrough.settings(item.before for item in plan.changes) for plan in to_write},
        after={plan.host.name: passthrough.settings(item.after for item in plan.changes) for plan in to_write},
        warnings=passthrough.last_vgpu_warnings(changing),
        confirm=confirm,
    )


def main() -> None:
    spec = host_write_spec(
        on_no_match=ON_NO_MATCH,
        state={"type": "str", "choices": ["present", "absent"], "default": "present"},
        devices={"type": "raw", "required": True},
        when_in_use=WHEN_IN_USE,
        check_privileges={"type": "bool", "default": False},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
