#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vsan_services
short_description: Manage vSAN's TRIM/UNMAP and file service, and a Supervisor's file volumes
description:
  - ReadWriteMany volumes need three things, which this module sets up in order. They are vSAN's file service, its
    domain, and file volumes on the Supervisor. TRIM/UNMAP gives the space of deleted files back to vSAN.
  - If you omit an option, its setting is not changed. The module never sends any other vSAN setting.
  - O(cluster) is required, and vSAN must be enabled on that cluster. vSAN's own preflight check runs before the module
    turns the file service on or changes its domain, in check mode too.
version_added: 0.2.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
options:
  unmap:
    description: Whether vSAN accepts TRIM and UNMAP from guests. On vSAN ESA it cannot be turned off.
    type: bool
  file_service:
    description:
      - Whether the file service is on. vSAN then runs an appliance VM on each host.
      - With V(false), the three C(file_service_) options are ignored.
    type: bool
  file_service_network:
    description:
      - The name or MOID of the file servers' port group. It is required to turn the service on, and cannot be changed
        afterwards.
    type: raw
  file_service_ovf_url:
    description:
      - The HTTPS address of the appliance's OVF, for a vCenter without the internet. It is used only if vCenter does
        not have the appliance yet.
    type: str
  file_service_domain:
    description:
      - The cluster's file service domain. A new domain needs every key. In an existing domain, keys that you omit keep
        their values, and the Active Directory settings are kept too.
    type: dict
    suboptions:
      name:
        description: The name of the domain. It cannot be changed.
        type: raw
        required: true
      dns_servers:
        description: IP addresses of name servers.
        type: raw
      dns_suffixes:
        description: DNS search domains.
        type: raw
      subnet_mask:
        description: The subnet mask of the file servers, as V(255.255.255.0) or V(24).
        type: raw
      gateway:
        description: The default gateway of the file servers.
        type: str
      servers:
        description: All the file servers. VMware advises one for each host.
        type: list
        elements: dict
        suboptions:
          address:
            description: A free IPv4 address.
            type: str
            required: true
          fqdn:
            description: The file server's DNS name, which needs forward and reverse DNS records.
            type: str
            required: true
          primary:
            description:
              - Whether this is the primary file server, through which clients mount shares. If no server is marked, the
                current primary is kept, or else the first server becomes the primary.
            type: bool
  file_volumes:
    description: Whether the cluster's Supervisor gives its VKS clusters ReadWriteMany volumes.
    type: bool
  force:
    description:
      - Turn the file service or file volumes off, or change or remove a file server, even though there are file shares.
        Their clients can lose access.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for each of vCenter's tasks.
    type: int
    default: 3600
notes:
  - Needs the privilege C(Host.Inventory.EditCluster), and also C(Global.VCServer) to turn the file service on,
    C(Host.Config.Storage) for the domain and C(Namespaces.Manage) for file volumes.
  - File volumes are NFS shares, and their traffic is not encrypted.
seealso:
  - module: gpuops.vsphere.vsan_policy
  - module: gpuops.vsphere.volume_validate
"""

EXAMPLES = r"""
- name: Give deleted data's space back to vSAN
  gpuops.vsphere.vsan_services:
    cluster: GPU Cluster
    unmap: true

- name: Offer ReadWriteMany volumes
  gpuops.vsphere.vsan_services:
    cluster: GPU Cluster
    file_service: true
    file_service_network: VM Network
    file_service_domain:
      name: files
      dns_servers: [192.0.2.2]
      dns_suffixes: [example.com]
      subnet_mask: 255.255.255.0
      gateway: 192.0.2.1
      servers:
        - {address: 192.0.2.11, fqdn: fs1.example.com}
        - {address: 192.0.2.12, fqdn: fs2.example.com}
        - {address: 192.0.2.13, fqdn: fs3.example.com}
    file_volumes: true
"""

RETURN = r"""
vsan:
  description:
    - The cluster's vSAN settings. C(file_volumes) is null without a Supervisor.
    - You can pass C(file_service_domain) back to this module unchanged.
    - C(read_write_many) says whether everything that ReadWriteMany volumes need is set up.
  returned: success
  type: dict
  sample:
    cluster: GPU Cluster
    cluster_moid: domain-c8
    enabled: true
    esa: false
    hosts: 4
    unmap: true
    file_service: false
    file_service_network: null
    file_service_domain: null
    file_volumes: false
    read_write_many: false
disruptions:
  description: The line of RV(changes) that names the file shares whose clients can lose access, if there are any.
  returned: success, and on failure once the options were accepted
  type: list
  elements: str
  version_added: 0.3.0
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
"""

from functools import partial
from typing import Any

from ..module_utils._core.errors import InvalidInput
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step, require_nothing_left
from ..module_utils._core.text import whole_number
from ..module_utils._storage import vsan
from ..module_utils._storage.io.vsan_change import VsanChange
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    task.about.setdefault("disruptions", [])
    scope, request = parse_scope(task.params), vsan.parse_request(task.params)
    timeout = whole_number(task.params["timeout"], "timeout", 1)
    if not scope.cluster:
        raise InvalidInput("The option cluster is required. Set it to the name of the vSAN cluster.")
    vcenter = open_vcenter(task)
    change = VsanChange(vcenter, vcenter.inventory.clusters(scope)[0], request, task.params["force"], timeout)
    current, wanted = change.read()
    lines = vsan.describe(current, wanted)
    warnings = change.check(current, wanted) if lines else []
    if outage := change.outage(current, wanted):
        lines[next(setting for setting in lines if setting != vsan.UNMAP)] += outage
    url = change.appliance_to_download(current) if wanted.file_service and not current.file_service else None
    steps = [Step([vsan.describe_download(url)], partial(change.download, url))] if url else []
    steps += [
        Step(changes, partial(change.write, setting), disruptions=[line for line in changes if line in outage])
        for setting, changes in lines.items()
    ]

    def confirm() -> dict[str, Any]:
        found, expected = change.read_settled(vsan.FILE_VOLUMES in lines)
        require_nothing_left([line for left in vsan.describe(found, expected).values() for line in left])
        return {"vsan": vsan.row(found)}

    return Plan(
        result={"vsan": vsan.row(wanted)},
        steps=steps,
        before=vsan.settings(current),
        after=vsan.settings(wanted),
        warnings=warnings,
        confirm=confirm,
    )


def main() -> None:
    server = {
        "address": {"type": "str", "required": True},
        "fqdn": {"type": "str", "required": True},
        "primary": {"type": "bool"},
    }
    domain = {
        "name": {"type": "raw", "required": True},
        "dns_servers": {"type": "raw"},
        "dns_suffixes": {"type": "raw"},
        "subnet_mask": {"type": "raw"},
        "gateway": {"type": "str"},
        "servers": {"type": "list", "elements": "dict", "options": server},
    }
    spec = vcenter_spec(
        unmap={"type": "bool"},
        file_service={"type": "bool"},
        file_service_network={"type": "raw"},
        file_service_ovf_url={"type": "str"},
        file_service_domain={"type": "dict", "options": domain},
        file_volumes={"type": "bool"},
        force={"type": "bool", "default": False},
        timeout={"type": "int", "default": 3600},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
