# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from textwrap import indent

from . import kubernetes


def _connection_suboptions(option: str) -> str:
    """The Kubernetes connection options, for the items of a list. Ansible cannot extend a suboption with a fragment."""
    options = kubernetes.ModuleDocFragment.DOCUMENTATION.partition("\noptions:\n")[2].partition("\nrequirements:")[0]
    return indent(options.replace("O(", f"O({option}[]."), "    ") + "\n"


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  drain_nodes:
    description:
      - Whether to cordon and drain a node of O(kubernetes_clusters) before O(pinned_vms=shutdown) stops its VM.
        A node that vMotion can migrate is not drained.
      - With this option, a GPU node of a VKS cluster can be stopped too. The cluster's C(Cluster) object is paused
        until the node is back.
      - If a pod has no controller, or its PodDisruptionBudget can never allow an eviction, the task fails before it
        changes anything.
    type: bool
    default: false
    version_added: 0.3.0
"""

    CLUSTERS = r"""
options:
  kubernetes_clusters:
    description:
      - The Kubernetes clusters whose nodes may run on these hosts, each with a name and its connection options.
      - Falls back to the clusters in the variables C(tkg_gpu_cluster_clusters) and C(gpu_operator_clusters).
    type: list
    elements: dict
    version_added: 0.3.0
    suboptions:
      name:
        description: The cluster's name in messages and results, and in the journal.
        type: str
        required: true
"""


# Added here, because ansible-test accepts only literal strings in the class.
ModuleDocFragment.CLUSTERS += _connection_suboptions("kubernetes_clusters")
