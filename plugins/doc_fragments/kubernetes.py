# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - Path of a kubeconfig file. When it is given, no C(K8S_AUTH_*) variable is read.
      - Falls back to E(K8S_AUTH_KUBECONFIG) and, unless there is a O(host), to E(KUBECONFIG) and C(~/.kube/config).
        In-cluster credentials are never used.
    type: path
  context:
    description:
      - The kubeconfig context to use.
      - Falls back to E(K8S_AUTH_CONTEXT), then to the file's current context.
    type: str
  host:
    description:
      - URL of the Kubernetes API server.
      - Falls back to E(K8S_AUTH_HOST).
    type: str
  api_key:
    description:
      - A bearer token.
      - Falls back to E(K8S_AUTH_API_KEY).
    type: str
  ca_cert:
    description:
      - PEM file with the CA certificates to trust.
      - Falls back to E(K8S_AUTH_SSL_CA_CERT), then to the kubeconfig, then to the system's trust.
    type: path
    aliases: [ssl_ca_cert]
  validate_certs:
    description:
      - Whether to verify the API server's certificate.
      - Falls back to E(K8S_AUTH_VERIFY_SSL), then to the kubeconfig, then to V(true).
      - If a CA is given in any way, a false value in the environment variable is ignored. If no CA is given, the module
        warns that the environment turned verification off.
    type: bool
    aliases: [verify_ssl]
  supervisor:
    description:
      - Log in through a vSphere Supervisor with a vCenter account. The module logs in again when the token expires.
      - You cannot combine this option with the other connection options. No C(K8S_AUTH_*) variable is read.
    type: dict
    suboptions:
      hostname:
        description:
          - Name or address of the vCenter. Not needed with O(supervisor.address).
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
          - Whether to verify the certificates of vCenter, the Supervisor and the VKS cluster.
          - Falls back to the variable C(gpuops_vcenter_validate_certs), then to E(VMWARE_VALIDATE_CERTS), then to
            V(true).
        type: bool
      ca_path:
        description:
          - PEM file with the CA certificates of vCenter and the Supervisor. The login supplies a VKS cluster's CA.
          - Falls back to the variable C(gpuops_vcenter_ca_path), then to E(VMWARE_CA_PATH), then to the system's trust.
        type: path
      proxy_host:
        description:
          - An HTTP proxy to tunnel through.
          - Falls back to E(VMWARE_PROXY_HOST).
        type: str
      proxy_port:
        description:
          - The proxy's port.
          - Falls back to E(VMWARE_PROXY_PORT), then to V(80).
        type: int
      datacenter:
        description: Look for O(supervisor.cluster) only in this datacenter.
        type: raw
        aliases: [datacenter_name]
      cluster:
        description:
          - The vSphere cluster that the Supervisor runs on, by name, inventory path or MOID.
          - You can omit this option if the namespace exists or the vCenter has only one Supervisor.
        type: raw
        aliases: [cluster_name]
      address:
        description:
          - The Supervisor's own address, as C(host) or C(host:port). It is used in place of O(supervisor.cluster).
        type: str
      namespace:
        description: The vSphere Namespace.
        type: str
      workload_cluster:
        description:
          - The VKS cluster in that namespace to connect to. The modules that manage VKS clusters ignore this option.
        type: str
requirements:
  - kubernetes >= 28.1 (the Python library)
  - pyvmomi >= 8.0.3, to find a Supervisor through vCenter
notes:
  - Every result has C(changes), a list of readable lines. A failure also has C(error_code).
  - C(api_server) in a result or a failure is the address of the API server that the task reached. It is V(null) for a
    cluster that does not exist yet.
  - Set shared options once in C(module_defaults), with the group C(group/gpuops.vsphere.kubernetes).
"""

    OPERATOR = r"""
options:
  chart_repository:
    description: The address of a Helm repository that needs no login. By default NVIDIA's.
    type: str
  proxy:
    description:
      - The proxy through which the driver's container downloads the kernel's packages. An empty string removes a key.
      - Images are pulled through the nodes' own proxy setting.
    type: dict
    suboptions:
      http:
        description: The proxy for HTTP, such as V(http://proxy.example.com:3128), with no login.
        type: str
      https:
        description: The proxy for HTTPS.
        type: str
      no_proxy:
        description: The names and networks to reach directly, as a list or separated by commas.
        type: raw
  registry_username:
    description: The user for O(registry), or for the driver's registry if that is not set. For NGC, use V($oauthtoken).
    type: str
  values:
    description:
      - Raw chart values, merged into those of the release. V(null) returns a key to the chart's default.
      - These values appear in diffs and logs, so do not put secrets here.
    type: dict
  allow_downgrade:
    description: Allow a driver or a chart that is older than the installed one.
    type: bool
    default: false
    version_added: 0.3.0
  take_over:
    description: Recover or remove a release that another Helm run left pending, without waiting 30 minutes.
    type: bool
    default: false
  timeout:
    description: How many seconds to wait, and to allow each Helm hook. A driver can take 20 minutes to build.
    type: int
    default: 1800
requirements:
  - helm 3 or 4, on the E(PATH)
"""
