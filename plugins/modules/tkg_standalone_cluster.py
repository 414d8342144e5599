#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: tkg_standalone_cluster
short_description: Create, scale or delete a GPU cluster of standalone TKG on AWS, Azure or vSphere
description:
  - Runs the C(tanzu) CLI, which must be on the PATH and logged in to a standalone management cluster. AWS and Azure
    need standalone TKG 2.4 or older.
  - The cluster configuration is built from O(config_file), then O(config), then the other options. In check mode, the
    CLI validates the configuration in a dry run.
  - In an existing cluster, the module changes only the number of nodes. It refuses a different version, instance type
    or OS. All other settings apply only when the cluster is created.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
requirements:
  - tanzu, with its cluster plugin
  - kubernetes
  - PyYAML
extends_documentation_fragment:
  - gpuops.vsphere.attributes
options:
  name:
    description: The name of the cluster. It replaces the C(CLUSTER_NAME) of a flat O(config_file).
    type: str
    required: true
  platform:
    description: Where the management cluster runs its workload clusters.
    type: str
    choices: [aws, azure, vsphere]
    required: true
  namespace:
    description:
      - The cluster's namespace on the management cluster. By default it is taken from the configuration, or else it is
        V(default).
    type: str
  management_cluster:
    description:
      - Fail unless this management cluster is the CLI's current context. The context is never switched.
      - Required to delete the cluster or to remove nodes from it.
    type: str
  state:
    description:
      - V(absent) deletes the cluster with its nodes. The task fails if the cluster runs on another O(platform).
    type: str
    choices: [present, absent]
    default: present
  config_file:
    description:
      - A cluster configuration file to start from. The module never changes the file.
      - A flat file of variables is read as text, so an unquoted C(20.04) is safe there. Its node counts are enforced on
        every run, except for the worker count if C(ENABLE_AUTOSCALER) is true.
      - A file with a class-based C(Cluster) is used as it is. It cannot be combined with the options that set
        configuration variables.
    type: path
  config:
    description:
      - Variables of a flat configuration file, such as C(AWS_REGION). Quote a value such as V("20.04").
      - Secrets are refused here. Use their own options, or O(config_file).
    type: dict
  version:
    description:
      - The Kubernetes version in quotes, such as V("1.27"), or the name of a release. By default the CLI chooses.
    type: raw
  plan:
    description:
      - V(dev), the default for a new cluster, has one control plane node and the worker pool C(md-0).
      - V(prod) has three control plane nodes and the pools C(md-0) to C(md-2).
    type: str
    choices: [dev, prod]
  os_name:
    description: The nodes' OS. Only V(ubuntu) is accepted, and a new cluster gets it by default.
    type: str
  os_version:
    description: The Ubuntu version, in quotes. By default the CLI chooses.
    type: raw
  os_arch:
    description: The nodes' architecture. Only V(amd64) is accepted, and a new cluster gets it by default.
    type: str
  control_plane:
    description: The control plane nodes.
    type: dict
    suboptions:
      replicas:
        description: The number of nodes, which is V(1), V(3) or V(5).
        type: int
      instance_type:
        description: The instance type on AWS, or the VM size on Azure.
        type: str
        aliases: [vm_class]
      cpu_count:
        description: The number of CPUs of each node, on vSphere.
        type: int
      memory_mb:
        description: The memory of each node in MB, on vSphere.
        type: int
      disk_gb:
        description: The size of each node's OS disk in GB.
        type: int
  workers:
    description: The GPU workers, which are the nodes of the pools that O(plan) creates. Other pools are not changed.
    type: dict
    suboptions:
      replicas:
        description: The total number of workers, enforced on every run. The CLI cannot scale a pool to zero.
        type: int
      initial_replicas:
        description: The number of workers in a new cluster. It cannot be combined with O(workers.replicas).
        type: int
      instance_type:
        description:
          - The instance type on AWS, or the VM size on Azure. Required to create a cluster on those platforms.
          - A type that is known to have no NVIDIA GPU is refused.
        type: str
        aliases: [vm_class]
      gpus_per_node:
        description: How many GPUs a worker has, for an instance type that this module does not know.
        type: int
      pci_devices:
        description:
          - On vSphere, the devices to pass through to each worker, such as V(10de:1eb8). List a device twice to get
            two. Required to create a cluster on vSphere.
          - Unless the configuration says otherwise, the workers also get hardware version 17, peer-to-peer access and
            enough 64-bit MMIO space. For any device other than the T4, standalone TKG's list of allowed devices is
            switched off.
        type: raw
      cpu_count:
        description: The number of CPUs of each worker, on vSphere.
        type: int
      memory_mb:
        description: The memory of each worker in MB, on vSphere.
        type: int
      disk_gb:
        description: The size of each worker's OS disk in GB.
        type: int
  aws_access_key_id:
    description: The AWS access key. Without it the CLI uses its environment or an AWS profile.
    type: str
  aws_secret_access_key:
    description: The secret of that key.
    type: str
  aws_session_token:
    description: The session token of a temporary key.
    type: str
  azure_client_secret:
    description: The secret of the Azure application that C(AZURE_CLIENT_ID) names.
    type: str
  vsphere_password:
    description: The password of C(VSPHERE_USERNAME).
    type: str
  kubeconfig_dest:
    description:
      - Where to write the cluster's admin kubeconfig, with mode 0600. It is rewritten when the credentials change.
      - The task fails if the file contains anything else, and never merges into a file. Ignored with O(state=absent).
    type: path
  allow_scale_in:
    description: Allow a change that removes nodes.
    type: bool
    default: false
  wait:
    description:
      - Wait until the cluster is ready or deleted, even if this run changed nothing.
      - The CLI itself always waits for a new cluster.
    type: bool
    default: true
  timeout:
    description: How many seconds each wait may take.
    type: int
    default: 1800
seealso:
  - module: gpuops.vsphere.tkg_cluster
  - module: gpuops.vsphere.gpu_operator
"""

EXAMPLES = r"""
- name: Create a cluster with two T4 workers on AWS
  gpuops.vsphere.tkg_standalone_cluster:
    name: inference
    platform: aws
    control_plane: {instance_type: t3.large}
    workers: {instance_type: g4dn.xlarge, replicas: 2}
    os_version: "20.04"
    config: {AWS_REGION: eu-west-1, AWS_NODE_AZ: eu-west-1a, AWS_SSH_KEY_NAME: tkg}
    kubeconfig_dest: ./inference.kubeconfig

- name: Add an L4 to each worker of an existing vSphere configuration, and create from it
  gpuops.vsphere.tkg_standalone_cluster:
    name: edge
    platform: vsphere
    config_file: ./edge.yaml
    workers: {pci_devices: ["10de:27b8"], cpu_count: 8, memory_mb: 32768}
    vsphere_password: "{{ vault_vsphere_password }}"

- name: Delete a cluster
  gpuops.vsphere.tkg_standalone_cluster:
    name: inference
    platform: aws
    management_cluster: aws-management
    state: absent
"""

RETURN = r"""
disruptions:
  description: The changes that remove nodes. A plan file lists them as outages.
  returned: success, and on failure once the options were accepted
  type: list
  elements: str
  version_added: 0.3.0
needs:
  description: The options that you must set to allow the change, such as C(allow_scale_in).
  returned: when the task fails because they are not set
  type: list
  elements: str
  version_added: 0.3.0
management_cluster:
  description: The management cluster that the CLI is logged in to.
  returned: success, and on failure once the CLI has named it
  type: str
  version_added: 0.3.0
api_server:
  description: The address of the cluster's API server, or V(null) while it has none.
  returned: success
  type: str
  version_added: 0.3.0
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
kubeconfig:
  description: The path of O(kubeconfig_dest), or V(null).
  returned: success
  type: str
cluster:
  description:
    - The cluster. In check mode, it is the planned cluster. V(null) with O(state=absent).
    - Its keys are named like those that M(gpuops.vsphere.tkg_cluster) returns, with the instance type as C(vm_class).
  returned: success
  type: dict
  contains:
    name:
      description: The name of the cluster.
      type: str
    namespace:
      description: Its namespace on the management cluster.
      type: str
    platform:
      description: Its platform.
      type: str
    status:
      description: The status that C(tanzu cluster list) shows, or V(null) if the cluster is only planned.
      type: str
      sample: running
    version:
      description: The Kubernetes version. For a planned cluster, the version as it was asked for.
      type: str
    ready:
      description: Whether it is running, with all the declared nodes ready.
      type: bool
    endpoint:
      description: Host and port of its API server, or V(null) while it has none.
      type: str
    storage_class:
      description: Always V(null).
      type: str
    control_plane:
      description: Its C(vm_class), C(replicas) and C(ready_replicas).
      type: dict
    node_pools:
      description:
        - All pools, each with C(name), C(vm_class), C(replicas), C(ready_replicas), C(gpu) and C(gpus_per_node).
        - On vSphere C(vm_class) is V(null), and C(gpus_per_node) comes from the declaration.
      type: list
      elements: dict
"""

from typing import Any

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._core.text import quoted_text, whole_number
from ..module_utils._tkg_standalone.change import require_context
from ..module_utils._tkg_standalone.cluster import PLATFORMS, identity_of, wanted_standalone
from ..module_utils._tkg_standalone.config import HIDDEN, SECRET_OPTIONS, is_secret, secret_variables
from ..module_utils._tkg_standalone.io.plans import plan_absent, plan_present
from ..module_utils._tkg_standalone.io.tanzu import tanzu_session
from ..module_utils._tkg_standalone.io.tanzu_files import read_config_file

MACHINES: dict[str, Any] = {
    "replicas": {"type": "int"},
    "instance_type": {"type": "str", "aliases": ["vm_class"]},
    "cpu_count": {"type": "int"},
    "memory_mb": {"type": "int"},
    "disk_gb": {"type": "int"},
}
WORKERS = {
    **MACHINES,
    "initial_replicas": {"type": "int"},
    "gpus_per_node": {"type": "int"},
    "pci_devices": {"type": "raw"},
}


def make_plan(task: Task) -> Plan:
    task.about.setdefault("disruptions", [])
    params = task.params
    hide_secrets(params["config"] or {})
    timeout = whole_number(params["timeout"], "timeout", 1)
    file = read_config_file(params["config_file"])
    if params["state"] == "absent":
        identity = identity_of(params, file)
        tanzu = task.enter(tanzu_session(identity, file.variables, secret_variables(params)))
        context = task.about["management_cluster"] = require_context(tanzu.management_cluster(), identity)
        return plan_absent(tanzu, context, identity, params["wait"], timeout)

    wanted = wanted_standalone(params, file)
    dest = None if params["kubeconfig_dest"] is None else quoted_text(params["kubeconfig_dest"], "kubeconfig_dest")
    tanzu = task.enter(tanzu_session(wanted.identity, wanted.variables, secret_variables(params)))
    context = task.about["management_cluster"] = require_context(tanzu.management_cluster(), wanted.identity)
    return plan_present(tanzu, context, wanted, dest, params["wait"], timeout, task.warn)


def hide_secrets(config: dict[str, Any]) -> None:
    """A secret in `config` is refused, and the failed result would repeat it among the options."""
    config.update({name: HIDDEN for name, value in config.items() if is_secret(name, value)})


def main() -> None:
    spec = {
        "name": {"type": "str", "required": True},
        "platform": {"type": "str", "choices": list(PLATFORMS), "required": True},
        "namespace": {"type": "str"},
        "management_cluster": {"type": "str"},
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "config_file": {"type": "path"},
        "config": {"type": "dict"},
        "version": {"type": "raw"},
        "plan": {"type": "str", "choices": ["dev", "prod"]},
        "os_name": {"type": "str"},
        "os_version": {"type": "raw"},
        "os_arch": {"type": "str"},
        "control_plane": {"type": "dict", "options": MACHINES},
        "workers": {"type": "dict", "options": WORKERS, "mutually_exclusive": [("replicas", "initial_replicas")]},
        **{option: {"type": "str", "no_log": True} for option in SECRET_OPTIONS},
        "kubeconfig_dest": {"type": "path"},
        "allow_scale_in": {"type": "bool", "default": False},
        "wait": {"type": "bool", "default": True},
        "timeout": {"type": "int", "default": 1800},
    }
    run(spec, make_plan, required_together=[("aws_access_key_id", "aws_secret_access_key")])


if __name__ == "__main__":
    main()
