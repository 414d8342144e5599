# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  group_by:
    description:
      - How VMs are put into groups. Those that have no such group are summed up under the group null.
      - V(namespace) is the vSphere Namespace, and V(cluster) the workload cluster, as C(namespace/name).
      - V(folder) is the path of the VM's folder, and V(attribute) its value of the custom attribute O(attribute).
      - V(auto) takes O(attribute) if that is given, and otherwise the first that a VM has of workload cluster, vSphere
        Namespace and folder.
    type: raw
    default: auto
    version_added: 0.3.0
  attribute:
    description:
      - The name of a custom attribute of VMs, such as a cost centre.
      - Values that differ only in letter case or blanks are one group.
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
