#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: network_operator
short_description: Install, change or remove the NVIDIA Network Operator, for RDMA
version_added: 0.1.0
description:
  - Installs NVIDIA's chart with Helm and writes the NicClusterPolicy, so that pods can request a node's NVIDIA NIC,
    such as the Dynamic DirectPath device of a VM class.
  - Allows privileged pods in the operator's namespace only.
  - Manages an existing Helm release of the chart and its policy, and keeps the settings that you do not declare.
  - Does not install the chart's Node Feature Discovery if the cluster already runs Node Feature Discovery.
  - Retries a release that failed, and recovers one that an interrupted Helm run left pending.
author: The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.kubernetes
  - gpuops.vsphere.kubernetes.operator
  - gpuops.vsphere.attributes
options:
  state:
    description:
      - V(absent) deletes the policy, the release and the Secret that this module created. The namespace and CRDs stay.
    type: str
    choices: [present, absent]
    default: present
  rdma:
    description:
      - Whether nodes offer their NICs to pods through the RDMA shared device plugin. Up to 63 pods can share the NICs
        of a node.
      - Setting O(rdma_resource) or O(rdma_devices) implies V(true).
    type: bool
  rdma_resource:
    description: The resource name that pods request, without C(rdma/). The initial value is V(rdma_shared_device_a).
    type: str
  rdma_devices:
    description: One PCI ID such as V(15b3:101d), or a list of them. Initially, every NVIDIA NIC is offered.
    type: raw
  expected_nodes:
    description: The minimum number of nodes that must offer RDMA after the wait. Use V(0) for an empty node pool.
    type: int
    default: 1
  driver:
    description: NVIDIA's DOCA driver for the NIC. Without it, nodes use the driver of their own kernel.
    type: dict
    suboptions:
      repository:
        description: The registry and path, without the image name. The initial value is V(nvcr.io/nvidia/mellanox).
        type: str
      image:
        description: The image name. The initial value is V(doca-driver).
        type: str
      version:
        description: The tag without the OS, such as V(doca3.4.1-26.04-1.1.0.0-1). It is required to add the driver.
        type: raw
  policy:
    description:
      - Fields to merge into the C(spec) of the NicClusterPolicy. V(null) removes a field.
      - O(registry) does not apply to images that you name here.
    type: dict
  namespace:
    description:
      - The Kubernetes namespace. The default is the namespace of the existing release, or V(nvidia-network-operator).
    type: str
  chart:
    description:
      - A chart name in O(chart_repository), an C(oci://) reference, an archive's URL, or a local archive or folder.
      - By default V(network-operator). A relative folder must start with C(./).
    type: str
  chart_version:
    description:
      - An exact version, such as V(26.4.1). The default is the installed version, or the newest for a first install.
    type: raw
  registry:
    description:
      - A private registry for every image, as a host name with an optional path. Each image keeps its own path, so
        C(nvcr.io/nvidia/mellanox) becomes C(REGISTRY/nvidia/mellanox). RV(images) lists what to copy there.
      - A O(driver.repository) outside C(nvcr.io) is used as it is.
    type: str
  registry_password:
    description:
      - The password or NGC API key of O(registry_username). It is stored in the Secret C(network-operator-registry).
    type: str
  allow_driver_restart:
    description:
      - Allow a change that reloads the NIC driver. The task then switches on the policy's C(autoUpgrade), and the
        operator drains one node at a time.
      - If the drain would not evict a pod, the task still fails before any change and names the pod. By default, the
        drain does not evict pods that have an C(emptyDir) volume or no controller.
      - Allow changing the RDMA resources, or removing the operator, while pods use RDMA.
    type: bool
    default: false
  wait:
    description: Wait until the pods and the policy are ready and the nodes offer RDMA, even if nothing changed.
    type: bool
    default: true
seealso:
  - module: gpuops.vsphere.gpu_operator
"""

EXAMPLES = r"""
- name: Let pods ask for rdma/rdma_shared_device_a
  gpuops.vsphere.network_operator:
    supervisor: {cluster: GPU Cluster, namespace: ml, workload_cluster: training}
    rdma: true

- name: Offer only the ConnectX-6 Dx, with NVIDIA's driver from a private registry
  gpuops.vsphere.network_operator:
    kubeconfig: ./training.kubeconfig
    rdma_devices: "15b3:101d"
    driver: {version: doca3.4.1-26.04-1.1.0.0-1}
    registry: registry.example.com/mirror
"""

RETURN = r"""
disruptions:
  description: The lines of C(changes) that take devices away from pods. A plan file lists them among its outages.
  returned: success, and on failure once the options were accepted
  type: list
  elements: str
  version_added: 0.3.0
needs:
  description: The options that you must set to allow the change, such as C(allow_driver_restart).
  returned: when the task fails because they are not set
  type: list
  elements: str
  version_added: 0.3.0
operator:
  description: The installation, as planned in check mode. V(null) with O(state=absent).
  returned: success
  type: dict
  contains:
    release:
      description: The name of the Helm release.
      type: str
    namespace:
      description: Its namespace.
      type: str
    chart_version:
      description: The version of its chart.
      type: str
    driver:
      description: The C(repository), C(image) and C(version) of the DOCA driver, or V(null).
      type: dict
    registry:
      description: The private registry of its images, or V(null).
      type: str
    rdma_resources:
      description: The resource names that pods can request.
      type: list
      elements: str
    rdma_nodes:
      description: The nodes that currently offer one of these resources.
      type: list
      elements: str
    ready:
      description:
        - Whether the release is deployed and the policy, if there is one, is ready. The policy is never ready while no
          node has an NVIDIA NIC.
      type: bool
images:
  description: Every image that the installation runs, sorted, also in check mode. Empty with O(state=absent).
  returned: success
  type: list
  elements: dict
  contains:
    image:
      description:
        - The image that the nodes pull. A driver's tag ends in the nodes' OS, or in C(ubuntu22.04) if that is unknown.
      type: str
    source:
      description: The public image to copy to your registry. It equals C(image) if there is nothing to copy.
      type: str
unmet:
  description: Missing prerequisites that another module could create. Outside check mode they fail the task.
  returned: success, and on failure because of them
  type: list
  elements: dict
  contains:
    kind:
      description: V(namespace) or V(cluster). In check mode, V(cluster) can also mean that too few nodes have a NIC.
      type: str
    name:
      description: The name of what is missing.
      type: str
    message:
      description: What is missing, and how to create it.
      type: str
"""

from dataclasses import replace
from functools import partial

from ..module_utils._core.documents import Json, dig
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step, Unmet
from ..module_utils._core.text import whole_number
from ..module_utils._kube.io.client import Kube
from ..module_utils._kube_login.io.options import Reached, open_cluster
from ..module_utils._operators.io import network_operator as objects
from ..module_utils._operators.io.helm import Helm, helm_session
from ..module_utils._operators.io.steps import (
    operator_spec,
    plan_with_chart,
    read_installation,
    release_steps,
    removal_steps,
    repair_record,
    require_kept,
    require_removed,
    with_restart,
)
from ..module_utils._operators.network_operator import (
    POLICY_NAME,
    NetworkStack,
    WantedNetwork,
    check_removal,
    is_ours,
    network_images,
    network_summary,
    plan_network_release,
    plan_policy,
    upgrade_policy,
    wanted_network,
)
from ..module_utils._operators.node_upgrades import NIC_DRIVER
from ..module_utils._operators.rdma_node import too_few_cards
from ..module_utils._operators.rdma_plugin import rdma_resources

NOTHING: Json = {"operator": None, "images": []}


def make_plan(task: Task) -> Plan:
    task.about.setdefault("disruptions", [])
    wanted = wanted_network(task.params)
    timeout = whole_number(task.params["timeout"], "timeout", 1)
    reached = open_cluster(task)
    kube, login = reached.kube, wanted.release.login
    if kube is None and not wanted.release.present:
        return Plan(NOTHING, unmet=[])
    helm = task.enter(helm_session([login.password] if login else [], kube))
    if kube and not wanted.release.present:
        return plan_absent(kube, helm, wanted, timeout)
    return plan_present(task, reached, helm, wanted, timeout)


def read(kube: Kube | None, helm: Helm, wanted: WantedNetwork) -> NetworkStack:
    installation = read_installation(kube, helm, wanted.release)
    return objects.read_stack(kube, installation) if kube else NetworkStack(installation)


def plan_present(task: Task, reached: Reached, helm: Helm, wanted: WantedNetwork, timeout: int) -> Plan:
    current = read(reached.kube, helm, wanted)
    chart, change, manifest = plan_with_chart(
        reached.kube, helm, current.installation, wanted.release, partial(plan_network_release, current, wanted)
    )
    policy = plan_policy(current, wanted, chart, change.values)
    steps = release_steps(reached, helm, current.installation, chart, change, timeout)
    if policy.line:
        if current.installation.release and not change.release_line:
            objects.write_policy(reached.require(), current.policy, policy.spec, dry_run=True)
        steps.append(
            Step(
                [policy.line],
                lambda: objects.write_policy(reached.require(), current.policy, policy.spec),
                disruptions=[policy.line] if policy.stops_pods else (),
            )
        )
    upgrades = upgrade_policy(policy.spec)
    starts_rolling = upgrades.get("autoUpgrade") and not upgrade_policy(current.spec).get("autoUpgrade")
    if policy.is_new_driver or starts_rolling or any(node.needs_retry for node in current.drivers):
        home = current.installation.namespace
        steps = with_restart(steps, reached.kube, NIC_DRIVER, home, current.drivers, upgrades, policy.is_new_driver)

    def confirm() -> Json:
        now = read(reached.kube, helm, wanted) if steps else current
        if repair_record(helm, change, now.installation, timeout):
            now = read(reached.kube, helm, wanted)
        allowed = replace(wanted, release=replace(wanted.release, allow_driver_restart=True))
        left = plan_policy(now, allowed, chart, change.values).line
        require_kept([*plan_network_release(now, allowed, chart).lines, *([left] if left else [])])
        if task.params["wait"]:
            namespace, resources = now.installation.namespace, rdma_resources(policy.spec)
            seen, nodes = objects.wait_for_network(
                reached.require(), namespace, resources, wanted.expected_nodes, timeout
            )
            now = replace(now, policy=seen, nodes=nodes)
        return {"operator": network_summary(now, chart, change.values, policy.spec, is_applied=True)}

    result = {
        "operator": network_summary(current, chart, change.values, policy.spec, is_applied=not steps),
        "images": network_images(current, chart, change.values, policy.spec, manifest),
    }
    before, after = {**change.before, "policy": policy.before}, {**change.after, "policy": policy.after}
    unmet = [*reached.unmet, *missing_nics(task, reached, current, wanted, policy.spec)]
    return Plan(result, steps, before, after, confirm, always_confirm=task.params["wait"], unmet=unmet)


def missing_nics(task: Task, reached: Reached, current: NetworkStack, wanted: WantedNetwork, spec: Json) -> list[Unmet]:
    """Only a running operator's rule labels the NICs. Missing nodes may be a scale-out yet to be made."""
    is_known = (
        task.check_mode and task.params["wait"] and dig(current.policy, "status", "state") and rdma_resources(spec)
    )
    shortage = too_few_cards(current.nodes, wanted.expected_nodes) if is_known else None
    return [Unmet("cluster", reached.name, shortage, "precondition")] if shortage else []


def plan_absent(kube: Kube, helm: Helm, wanted: WantedNetwork, timeout: int) -> Plan:
    current = read(kube, helm, wanted)
    warnings = check_removal(current, wanted)
    steps, before = removal_steps(kube, helm, current.installation, wanted.release, current.users, timeout)
    is_orphan = current.policy is not None and is_ours(current.policy) and wanted.release.namespace is None
    if current.policy and (current.installation.release or is_orphan):
        before["policy"] = sorted(current.spec)
        steps.insert(
            0, Step([f"NicClusterPolicy {POLICY_NAME}: delete"], partial(objects.delete_policy, kube, timeout))
        )
    there = replace(wanted.release, namespace=current.installation.namespace)

    def confirm() -> Json:
        return require_removed(read_installation(kube, helm, there))

    return Plan(NOTHING, steps, before, {}, confirm, warnings=warnings, unmet=[])


def main() -> None:
    spec = operator_spec(
        rdma={"type": "bool"},
        rdma_resource={"type": "str"},
        rdma_devices={"type": "raw"},
        expected_nodes={"type": "int", "default": 1},
        policy={"type": "dict"},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
