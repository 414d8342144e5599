# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  drain_nodes:
    description:
      - Whether a node of O(kubernetes_clusters) is cordoned and drained before O(pinned_vms=shutdown) stops its VM.
        A node that vMotion can move is left as it is.
      - A GPU node of a Supervisor's cluster can then be stopped too. Its Cluster is paused until the node is back.
      - A pod that has no controller, or whose PodDisruptionBudget can never allow an eviction, fails the task before
        anything is touched.
    type: bool
    default: false
    version_added: 0.3.0
"""

    CLUSTERS = r"""
options:
  kubernetes_clusters:
    description:
      - The clusters whose nodes may run on these hosts. Each has the connection options of
        M(gpuops.vsphere.gpu_node_info), with the same fallbacks.
      - Falls back to the clusters in the variables C(tkg_gpu_cluster_clusters) and C(gpu_operator_clusters).
    type: list
    elements: dict
    version_added: 0.3.0
    suboptions:
      name:
        description: The cluster's name in messages and results, and in the journal.
        type: str
        required: true
      kubeconfig:
        description: Path of a kubeconfig file.
        type: path
      context:
        description: The kubeconfig context to use.
        type: str
      host:
        description: URL of the Kubernetes API server.
        type: str
      api_key:
        description: A bearer token.
        type: str
      ca_cert:
        description: PEM file with the CA certificates to trust.
        type: path
        aliases: [ssl_ca_cert]
      validate_certs:
        description: Whether to verify the API server's certificate.
        type: bool
        aliases: [verify_ssl]
      supervisor:
        description: Log in through a vSphere Supervisor with a vCenter account.
        type: dict
        suboptions:
          hostname:
            description: Name or address of the vCenter.
            type: str
          username:
            description: The vCenter user, with its domain.
            type: str
            aliases: [admin, user]
          password:
            description: The user's password.
            type: str
            aliases: [pass, pwd]
          port:
            description: The vCenter's HTTPS port.
            type: int
          validate_certs:
            description: Whether to verify certificates.
            type: bool
          ca_path:
            description: PEM file with the CA certificates of vCenter and the Supervisor.
            type: path
          proxy_host:
            description: An HTTP proxy to tunnel through.
            type: str
          proxy_port:
            description: The proxy's port.
            type: int
          datacenter:
            description: The datacenter of the vSphere cluster.
            type: raw
            aliases: [datacenter_name]
          cluster:
            description: The vSphere cluster that the Supervisor runs on.
            type: raw
            aliases: [cluster_name]
          address:
            description: The Supervisor's own address.
            type: str
          namespace:
            description: The vSphere Namespace.
            type: str
          workload_cluster:
            description: The cluster in that namespace.
            type: str
"""
