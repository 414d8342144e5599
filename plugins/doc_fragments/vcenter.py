# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  hostname:
    description:
      - Name or address of the vCenter.
      - Falls back to the variable C(gpuops_vcenter_hostname), then to E(VMWARE_HOST).
    type: str
  username:
    description:
      - The vCenter user, with its domain.
      - Falls back to the variable C(gpuops_vcenter_username), then to E(VMWARE_USER).
    type: str
    aliases: [admin, user]
  password:
    description:
      - The user's password. A rejected password is not retried.
      - Falls back to the variable C(gpuops_vcenter_password), then to E(VMWARE_PASSWORD).
    type: str
    aliases: [pass, pwd]
  port:
    description:
      - The vCenter's HTTPS port.
      - Falls back to the variable C(gpuops_vcenter_port), then to E(VMWARE_PORT), then to V(443).
    type: int
  validate_certs:
    description:
      - Whether to verify TLS certificates.
      - Falls back to the variable C(gpuops_vcenter_validate_certs), then to E(VMWARE_VALIDATE_CERTS), then to V(true).
      - If a CA is given in any way, a false value in the environment variable is ignored. If no CA is given, the module
        warns that the environment turned verification off.
    type: bool
  ca_path:
    description:
      - PEM file with the CA certificates to trust, or a folder of such files.
      - Falls back to the variable C(gpuops_vcenter_ca_path), then to E(VMWARE_CA_PATH), then to the system's trust.
    type: path
  proxy_host:
    description:
      - An HTTP proxy to tunnel through. E(https_proxy) is not read.
      - Falls back to E(VMWARE_PROXY_HOST).
    type: str
  proxy_port:
    description:
      - The proxy's port.
      - Falls back to E(VMWARE_PROXY_PORT), then to V(80).
    type: int
  datacenter:
    description:
      - Look only in this datacenter, given by name, inventory path or MOID.
    type: raw
    aliases: [datacenter_name]
  cluster:
    description:
      - Look only in this vSphere cluster, given by name, inventory path or MOID.
    type: raw
    aliases: [cluster_name]
requirements:
  - pyvmomi >= 8.0.3
notes:
  - Every result has C(changes), a list of readable lines. A failure also has C(error_code).
  - Set shared options once in C(module_defaults), with the group C(group/gpuops.vsphere.vcenter).
"""

    HOSTS = r"""
options:
  esxi_hostname:
    description:
      - One host or a list of hosts, by name (in any letter case) or MOID.
      - O(datacenter), O(cluster) and this option are combined, so a host must match all that you set. An empty list is
        an error.
    type: raw
"""

    ON_UNREACHABLE = r"""
options:
  on_unreachable:
    description:
      - What to do about a host in scope that vCenter cannot reach.
      - V(fail) stops before any write. V(skip) skips the host and lists it in RV(ignore:hosts_skipped).
    type: str
    choices: [fail, skip]
    default: fail
"""

    ON_NO_MATCH = r"""
options:
  on_no_match:
    description:
      - What to do if none of the hosts in O(esxi_hostname) has a matching device, as in one batch of a play with
        C(serial).
      - V(skip) skips these hosts with a warning. The task still fails if no other host has a matching device, so that a
        typo is caught. The other hosts are those of O(cluster) or O(datacenter), or of the whole vCenter if
        neither is set.
    type: str
    choices: [fail, skip]
    default: fail
    version_added: 0.2.0
"""

    JOURNAL = r"""
options:
  take_over:
    description:
      - Continue even though the journal in vCenter says that another job is working on a host. Set this only if you
        know that the other job has died. Without it, that job's lease expires ten minutes after its last activity.
    type: bool
    default: false
  run_id:
    description:
      - The id of this job in the journal. By default all tasks of one playbook run share one id.
    type: str
"""
