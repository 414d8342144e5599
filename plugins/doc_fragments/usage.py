# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  group_by:
    description:
      - How to group the VMs. VMs that belong to no group are counted together in a group whose name is null.
      - V(namespace) groups by vSphere Namespace. V(cluster) groups by VKS cluster, written as C(namespace/name).
      - V(folder) groups by the path of the VM's folder. V(attribute) groups by the custom attribute in O(attribute).
      - V(auto) uses O(attribute) if you set that option. Otherwise it uses the VM's VKS cluster, or else its vSphere
        Namespace, or else its folder.
    type: raw
    default: auto
    version_added: 0.3.0
  attribute:
    description:
      - The name of a custom attribute of VMs, such as a cost centre.
      - Values that differ only in letter case or spaces form one group.
    type: raw
    version_added: 0.3.0
  load_hours:
    description:
      - How many hours of vCenter's GPU counters to read, up to a year. With V(0) none are read.
      - At vCenter's default statistics level, most GPUs have only the last hour. No level is changed.
    type: int
    default: 24
    version_added: 0.3.0
  idle_percent:
    description: An allocated GPU is idle if every sample of its utilisation is below this percentage.
    type: int
    default: 2
    version_added: 0.3.0
"""
